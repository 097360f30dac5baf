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
                "base: ''",
                "machine: ''",
                "plan: machine",
                "system: machine",
                "job: machine system",
                "fabric: job",
                "placement: job machine plan system",
                "monitor: job machine plan placement system",
                "diagnose: job machine monitor placement system",
                "check: machine placement system"
            })
    void aPackageImportsOnlyThoseBelowIt(String name, String below) {
        List<String> allowed = new ArrayList<>(List.of("java..", "javax..", "jcuda..", "org.jspecify.."));
        allowed.addAll(name.equals("fabric") ? List.of("tools.jackson..", "org.snakeyaml..") : List.of());
        if (name.equals("diagnose")) {
            // NCCL's answers are JSON of a form that is not ours.
            allowed.add("tools.jackson..");
        }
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
    @CsvSource({
        "system.gpu.nvml, .*[.]system[.]node[.].*",
        "system.gpu.cuda, .*[.]system[.]node[.].*",
        "system.gpu.amd, .*[.]system[.]node[.].*",
        "system.gpu.simulated, .*[.]system[.]node[.].*",
        "system.mpi.ffm, .*[.]MpiFinder",
        "system.mpi.openmpi, .*[.]MpiFinder"
    })
    void onlyWhatChoosesAnAdapterAndTheCommandNameIt(String adapter, String chooser) {
        noClasses()
                .that()
                .resideOutsideOfPackages("io.gpuplace." + adapter, "io.gpuplace.cli..")
                .and()
                .haveNameNotMatching(chooser)
                .should()
                .dependOnClassesThat()
                .resideInAPackage("io.gpuplace." + adapter)
                .check(AGENT);
    }

    @Test
    void librariesStopAtTheirPackages() {
        noClasses()
                .that()
                .resideOutsideOfPackage("io.gpuplace.system.gpu.cuda..")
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
    void slurmIsKnownOnlyToTheJobPackageAndItsOwnHooks() {
        noClasses()
                .that()
                .resideOutsideOfPackages("io.gpuplace.job", "io.gpuplace.placement.hook")
                .and()
                .haveNameNotMatching(".*[.]HookCommand.*")
                .should()
                .dependOnClassesThat()
                .haveNameMatching(".*[.](SlurmScheduler|Srun)")
                .check(AGENT);
    }

    @Test
    void thePlannerReadsNoClockFileOrEnvironment() {
        noClasses()
                .that()
                .resideInAnyPackage("io.gpuplace.plan", "io.gpuplace.api.internal.fabric")
                .and()
                .doNotHaveSimpleName("NodeNames") // It lowers names' case, with the root locale.
                .should()
                .dependOnClassesThat()
                .haveNameMatching("java\\.(time\\..*|io\\..*|nio\\.file\\..*|lang\\.System|util\\.(Random|Locale))")
                .check(AGENT);
    }

    @Test
    void theMonitorsRulesReadNoClockFileOrDriver() {
        noClasses()
                .that()
                .resideInAPackage("io.gpuplace.monitor.rules")
                .should()
                .dependOnClassesThat()
                .haveNameMatching(
                        "java\\.(time\\.(Clock|InstantSource)|nio\\.file\\.Files|lang\\.System)|.*\\.(GpuDriver|LocalNode|Proc)")
                .check(AGENT);
    }

    /** The coordinator shares them, and has none of the job's processes. */
    @Test
    void theJudgeAndItsEvidenceNeedNothingButJavasCollections() {
        String[] pure = {"io.gpuplace.api.internal.evidence", "io.gpuplace.api.internal.judge"};
        classes()
                .that()
                .resideInAnyPackage(pure)
                .should()
                .onlyDependOnClassesThat()
                .haveNameMatching("\\[*L?(java\\.(lang\\.(?!System|Process|Thread)|util\\.)|org\\.jspecify"
                        + "|io\\.gpuplace\\.api\\.(internal\\.(evidence|judge)|Diagnosis|Finding)).*|\\[I")
                .check(AGENT);
    }

    @Test
    void noPackagesFormACycle() {
        slices().matching("io.gpuplace.diagnose.(*)..")
                .should()
                .beFreeOfCycles()
                .check(AGENT);
        slices().matching("io.gpuplace.monitor.(*)..").should().beFreeOfCycles().check(AGENT);
        slices().matching("io.gpuplace.(*)..").should().beFreeOfCycles().check(AGENT);
    }
}
