package io.gpuplace;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The directions that docs/architecture.md gives. */
class ArchitectureTest {
    private static final JavaClasses AGENT = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("io.gpuplace");

    @ParameterizedTest
    @CsvSource(
            delimiter = ':',
            value = {
                "ffi: ''",
                "settings: ''",
                "topology: ''",
                "plan: topology",
                "linux: ffi topology",
                "mpi: ffi",
                "gpu: ffi linux topology",
                "launcher: linux",
                "grant: launcher linux plan topology",
                "state: linux plan topology",
                "node: gpu grant launcher linux plan settings state topology",
                "assign: gpu grant launcher linux mpi node plan settings state topology",
                "launch: gpu grant launcher linux node plan settings state topology",
                "hook: gpu grant launch launcher linux node plan settings state topology",
                "health: topology",
                "resident: gpu health launcher linux plan settings state topology",
                "check: assign gpu mpi topology"
            })
    void aPackageImportsOnlyThoseBelowIt(String name, String below) {
        List<String> allowed = new ArrayList<>(List.of("java..", "javax..", "jcuda..", "org.jspecify.."));
        for (String other : ("api base " + name + " " + below).strip().split(" ", -1)) {
            allowed.add("io.gpuplace." + other + "..");
        }
        classes()
                .that()
                .resideInAPackage("io.gpuplace." + name + "..")
                .should()
                .onlyDependOnClassesThat()
                .resideInAnyPackage(allowed.toArray(String[]::new))
                .check(AGENT);
    }

    @ParameterizedTest
    @CsvSource({"gpu.nvml", "gpu.cuda", "gpu.amd", "gpu.simulated", "mpi.ffm", "mpi.openmpi"})
    void onlyTheWiringAndTheCommandNameAnAdapter(String adapter) {
        noClasses()
                .that()
                .resideOutsideOfPackages("io.gpuplace." + adapter, "io.gpuplace.wiring..", "io.gpuplace.cli..")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("io.gpuplace." + adapter)
                .check(AGENT);
    }

    @Test
    void librariesStopAtTheirPackages() {
        noClasses()
                .that()
                .resideOutsideOfPackage("io.gpuplace.gpu.cuda..")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("jcuda..")
                .check(AGENT);
        noClasses()
                .that()
                .resideOutsideOfPackage("io.gpuplace.cli..")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("picocli..")
                .check(AGENT);
    }

    @Test
    void thePlannerReadsNoClockFileOrEnvironment() {
        noClasses()
                .that()
                .resideInAPackage("io.gpuplace.plan")
                .should()
                .dependOnClassesThat()
                .haveNameMatching("java\\.(time\\..*|io\\..*|nio\\.file\\..*|lang\\.System|util\\.(Random|Locale))")
                .check(AGENT);
    }

    @Test
    void noPackagesFormACycle() {
        slices().matching("io.gpuplace.(*)..").should().beFreeOfCycles().check(AGENT);
    }
}
