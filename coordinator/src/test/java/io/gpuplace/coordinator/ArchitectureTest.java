package io.gpuplace.coordinator;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    private static final JavaClasses CLASSES = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("io.gpuplace");

    @Test
    void featuresFormNoCycle() {
        slices().matching("io.gpuplace.coordinator.(*)..")
                .should()
                .beFreeOfCycles()
                .check(CLASSES);
    }

    @Test
    void theApiNeedsNoFrameworkAndNothingLoadsNativeCode() {
        noClasses()
                .that()
                .resideInAPackage("io.gpuplace.api")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("org.springframework..", "io.gpuplace.coordinator..")
                .check(CLASSES);
        noClasses()
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("java.lang.foreign..", "jcuda..")
                .check(CLASSES);
    }
}
