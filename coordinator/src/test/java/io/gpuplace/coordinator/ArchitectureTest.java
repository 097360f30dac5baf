package io.gpuplace.coordinator;

import static com.tngtech.archunit.core.domain.JavaAccess.Predicates.target;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideOutsideOfPackages;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.type;
import static com.tngtech.archunit.core.domain.properties.HasName.Predicates.nameMatching;
import static com.tngtech.archunit.core.domain.properties.HasOwner.Predicates.With.owner;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import io.gpuplace.coordinator.store.Transaction;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.stereotype.Repository;

/** The directions that docs/architecture.md gives. */
class ArchitectureTest {
    private static final JavaClasses CLASSES = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("io.gpuplace");

    @ParameterizedTest
    @CsvSource(
            delimiter = ':',
            value = {
                "store: ''",
                "http: store",
                "security: http store",
                "event: http security store",
                "finding: store",
                "condition: finding store",
                "job: event finding http condition security store",
                "node: finding http job condition security store",
                "diagnosis: finding http job node security store",
                "fabric: http job node security store",
                "report: fabric finding http job security store",
                "fault: http job node security store",
                "gpu: finding http job condition node security store",
                "health: finding http condition node security store",
                "kubernetes: node",
                "metrics: health http job condition node security store",
                "page: fabric finding health http job node security store"
            })
    void aFeatureImportsOnlyThoseListed(String name, String others) {
        String[] allowed = Stream.of((name + " " + others).strip().split(" ", -1))
                .map(feature -> "io.gpuplace.coordinator." + feature)
                .toArray(String[]::new);
        noClasses()
                .that()
                .resideInAPackage("io.gpuplace.coordinator." + name)
                .should()
                .dependOnClassesThat(
                        resideInAPackage("io.gpuplace.coordinator..").and(resideOutsideOfPackages(allowed)))
                .check(CLASSES);
    }

    /** The store package has the means by which a repository runs its SQL. */
    @Test
    void sqlIsInRepositoriesAlone() {
        var outsiders = noClasses()
                .that()
                .resideInAPackage("io.gpuplace.coordinator.*")
                .and()
                .resideOutsideOfPackage("..store")
                .and()
                .areNotAnnotatedWith(Repository.class);
        outsiders
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("java.sql..", "org.springframework.jdbc..")
                .check(CLASSES);
        outsiders
                .should()
                .accessTargetWhere(
                        target(owner(type(Transaction.class))).and(target(nameMatching("update|batch.*|eachOfJob"))))
                .check(CLASSES);
    }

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
