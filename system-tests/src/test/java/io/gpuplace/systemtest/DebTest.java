package io.gpuplace.systemtest;

import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.systemtest.support.Eventually;
import io.gpuplace.systemtest.support.Release;
import io.gpuplace.systemtest.support.Run;
import io.gpuplace.systemtest.support.StandIn;
import io.gpuplace.systemtest.support.Tree;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

/** The package's life on a throw-away system with a real systemd, set up with the commands of docs/deploy.md. */
@Tag("root")
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class DebTest {
    private static final String SERVICES = "gpuplace-agent gpuplace-coordinator";
    private static final String INSTALL = "dpkg --install /srv/files/gpuplace.deb";

    private static Path folder;
    private static Run.Running system;
    private static StandIn gpus;

    @BeforeAll
    static void install() throws IOException {
        folder = Release.folder("system");
        Path files = Files.createDirectory(folder.resolve("files"));
        Files.createLink(files.resolve("gpuplace.deb"), Release.find("gpuplace_*.deb"));
        gpus = new StandIn(files.resolve("node"), "", "");
        new Run("cp", "-r", gpus.environment().get("LD_LIBRARY_PATH"), files + "/driver").succeed();

        system = new Run(Tree.REPOSITORY + "/system-tests/src/test/sh/throwaway-system", folder.toString()).start();
        system.awaitLines(1);
        shell(INSTALL).succeed();
    }

    @AfterAll
    static void shutDown() {
        try (Run.Running running = system) {
            running.process().destroy();
            running.finish();
        }
    }

    @Test
    @Order(1)
    void itStartsNothingAndBringsTheCommandItsManualAndItsCompletion() {
        assertThat(out("systemctl is-active " + SERVICES + " || true")).isEqualTo("inactive\ninactive");
        assertThat(out("dpkg --verify gpuplace")).isEmpty();
        assertThat(out("stat --format '%a %U' /run/gpuplace /run/gpuplace/gpuplace-0"))
                .isEqualTo("1777 root\n755 root");
        assertThat(out("man gpuplace run")).contains("--gpus-per-rank N|all");
        assertThat(out("man gpuplace-coordinator")).contains("--tls-cert FILE");
        assertThat(out("source /usr/share/bash-completion/completions/gpuplace; complete -p gpuplace"))
                .contains("_complete_gpuplace");
    }

    @Test
    @Order(2)
    void aUserRunsFromTheAotCachesAndClaimsInThePackagesStateDirectory() {
        assertThat(out("""
                        export GPUPLACE_JAVA_OPTIONS=-XX:AOTMode=on GPUPLACE_NODE_NAME=elsewhere
                        export GPUPLACE_SIMULATE=/usr/lib/gpuplace/share/machines/demo.xml
                        setpriv --reuid=65534 gpuplace run -- ls /run/gpuplace/gpuplace-65534
                        """)).contains(".claim");
    }

    @ParameterizedTest
    @Order(3)
    @CsvSource({"gpuplace-agent, 30", "gpuplace-coordinator, 20"})
    void systemdFindsEachUnitSoundAndConfined(String unit, int exposureInPercent) {
        assertThat(out("systemd-analyze verify " + unit + ".service 2>&1")).doesNotContain("gpuplace");
        shell("systemd-analyze security --threshold=" + exposureInPercent + " " + unit)
                .succeed();
    }

    @Test
    @Order(4)
    void theAgentIsLeftItsDevices() {
        assertThat(out("systemctl show --property DevicePolicy,DeviceAllow,PrivateDevices gpuplace-agent")
                        .lines())
                .containsExactlyInAnyOrder("DevicePolicy=auto", "PrivateDevices=no");
    }

    @Test
    @Order(5)
    void theConfinedAgentReportsAnotherUsersRankOverTls() throws IOException {
        shell(documented("Start the coordinator").getFirst()).succeed();
        List<String> agent = documented("Start the agents");
        shell("cd /etc/gpuplace\n" + agent.getFirst() + """
                        mv n1.token token
                        cat >>/etc/default/gpuplace-agent <<END
                        LD_LIBRARY_PATH=/srv/files/driver
                        STANDIN_DIR=/srv/files/node
                        GPUPLACE_NODE_NAME=n1
                        GPUPLACE_INTERVAL=1s
                        END
                        """ + agent.getLast()).succeed();
        // Outside the host's pid namespace, the agent believes the driver's pid only of a process that has it open.
        String rank = out("""
                cp -a /dev/null /dev/nvidiactl
                systemd-run --quiet --unit=job --uid=nobody --service-type=exec --property StandardInput=file:/dev/nvidiactl \
                  env SLURM_JOB_ID=4711 SLURM_STEP_ID=0 \
                  SLURM_PROCID=0 SLURM_LOCALID=0 SLURM_NODEID=0 SLURM_STEP_NUM_TASKS=1 SLURM_STEP_TASKS_PER_NODE=1 sleep 900
                systemctl show --value --property MainPID job
                """);
        gpus.hold(1, Long.parseLong(rank), 1 << 30);

        JsonNode job = ask("job 4711.0 --json").json();

        assertThat(job.path("user").asString()).isEqualTo("nobody");
        assertThat(job.at("/ranks/0/gpus/0/uuid").asString()).isEqualTo(StandIn.uuid(1));
        assertThat(job.at("/ranks/0/memory/usedBytes").asLong()).isEqualTo(1 << 30);
        assertThat(ask("node n1 --json").json().path("status").asString()).isEqualTo("healthy");
    }

    @Test
    @Order(6)
    void theAgentForwardsWhatTheDocumentedHooksRecord() throws IOException {
        String slurm = """
                export LD_LIBRARY_PATH=/srv/files/driver STANDIN_DIR=/srv/files/node GPUPLACE_NODE_NAME=n1
                export SLURM_JOB_ID=4712 SLURM_JOB_USER=nobody SLURM_JOB_UID=65534 SLURM_JOB_GPUS=0 CUDA_VISIBLE_DEVICES=0
                export SLURM_JOB_NODELIST=n1 SLURM_NODELIST=n1 SLURMD_NODENAME=n1
                """;
        shell(slurm + documented("Add Slurm's hooks").getFirst() + "$Prolog; $TaskProlog; $Epilog")
                .succeed();

        assertThat(ask("job 4712.extern --json")
                        .json()
                        .at("/ranks/0/gpus/0/uuid")
                        .asString())
                .isEqualTo(StandIn.uuid(0));
    }

    @Test
    @Order(7)
    void usersReadTheirOwnJobsWithoutAskingAnyone() throws IOException {
        shell("useradd ann; useradd bob; systemctl start munge\n" + String.join("", documented("Let users in")))
                .succeed();
        Eventually.holds(
                () -> "a login", () -> as("ann", "gpuplace login").finish().status() == 0);

        assertThat(as("nobody", "gpuplace jobs --since 1h").succeed().out()).contains("4711", "4712");
        assertThat(as("ann", "gpuplace jobs").succeed().out()).contains("No jobs");
        assertThat(as("ann", "gpuplace job 4711").exitWith(2).err()).contains("private");
        assertThat(as("ann", "gpuplace node n1").succeed().out())
                .contains("None of your jobs")
                .doesNotContain("\n4711", "nobody");
        assertThat(as("ann", "gpuplace cordon " + StandIn.uuid(1)).exitWith(2).err())
                .contains("admin");
        assertThat(out("gpuplace jobs")).contains("4711");
        assertThat(as("61234", "gpuplace jobs").exitWith(2).err()).contains("no user with the uid 61234");
        assertThat(as("bob", "env GPUPLACE_MUNGE_SOCKET=/run/none gpuplace jobs")
                        .exitWith(4)
                        .err())
                .contains("can't log in", "/run/none");

        String link = as("bob", "env USER=nobody LOGNAME=nobody gpuplace login --link")
                .succeed()
                .out()
                .strip();
        assertThat(link).startsWith("https://head:8750/#/sign-in?code=");
        Run signIn = shell(
                "curl -sS --cacert /etc/gpuplace/ca.pem --json '{\"code\": \"%s\"}' https://head:8750/api/v1/login"
                        .formatted(link.substring(link.indexOf('=') + 1)));
        assertThat(signIn.succeed().json().path("user").asString()).isEqualTo("bob");
        assertThat(signIn.succeed().json().path("status").asInt()).isEqualTo(401);

        // The same site file is on the compute nodes, where a launch has no token to publish with.
        assertThat(as(
                                "ann",
                                "gpuplace run --simulate /usr/lib/gpuplace/share/machines/demo.xml --node-name other -- true; "
                                        + "gpuplace doctor || true")
                        .succeed()
                        .out())
                .contains("launches leave the reporting to the agent");
    }

    @Test
    @Order(8)
    void anUpgradeRestartsTheServicesAndKeepsDataAndSettings() throws IOException {
        ask("cordon " + StandIn.uuid(0) + " --reason 'before the upgrade'");
        String pids = "systemctl show --value --property MainPID " + SERVICES + " | grep .";
        List<String> before = out(pids).lines().toList();

        shell("echo GPUPLACE_HOOK=place >>/etc/gpuplace.conf; " + INSTALL).succeed();

        assertThat(ask("gpu " + StandIn.uuid(0)).out()).contains("before the upgrade");
        assertThat(out(pids).lines()).hasSize(2).doesNotContain("0").doesNotContainAnyElementsOf(before);
        assertThat(out("cat /etc/gpuplace.conf")).endsWith("\nGPUPLACE_HOOK=place");
    }

    @Test
    @Order(9)
    void removalStopsTheServicesWarnsOfTheHooksAndKeepsTheDatabase() throws IOException {
        Run.Result removal = shell("mkdir -p /etc/slurm; cat >/etc/slurm/slurm.conf <<END\n"
                        + documented("Add Slurm's hooks").getFirst() + "END\ndpkg --remove gpuplace")
                .succeed();

        assertThat(removal.err()).contains("slurm.conf still names gpuplace's hooks");
        assertThat(out("systemctl is-active " + SERVICES + " || true")).isEqualTo("inactive\ninactive");
        shell("test -s /var/lib/gpuplace/gpuplace.db -a -s /etc/gpuplace.conf -a ! -e /usr/lib/gpuplace")
                .succeed();
    }

    @Test
    @Order(10)
    void aPurgeSaysWhatItDeletesAndWhatItKeeps() {
        assertThat(out("dpkg --purge gpuplace"))
                .contains("deleting the coordinator's database in /var/lib/gpuplace", "keeping the secrets");
        assertThat(out("find /etc /run /var/lib /usr/lib /usr/bin /usr/share -maxdepth 4 -name '*gpuplace*'"
                        + " -not -path '/run/systemd/*'"))
                .isEqualTo("/etc/gpuplace");
        shell("test -s /etc/gpuplace/secret").succeed();
    }

    /** Runs a client command as the manual's administrator would, until the services have come so far that it succeeds. */
    private static Run.Result ask(String arguments) throws IOException {
        Run client = shell(documented("Verify").getFirst().replace("gpuplace nodes", "gpuplace " + arguments));
        Run.Result[] last = new Run.Result[1];
        Eventually.holds(() -> arguments + ": " + last[0].err() + out("journalctl --no-pager --lines 60"), () -> {
            last[0] = client.finish();
            return last[0].status() == 0;
        });
        return last[0];
    }

    /** The code blocks under that heading. */
    private static List<String> documented(String heading) throws IOException {
        String page = Files.readString(Tree.REPOSITORY.resolve("docs/deploy.md"));
        assertThat(page).contains("# " + heading + "\n");
        String section = page.split("# " + heading + "\n", 2)[1].split("\n##+ ", 2)[0];
        return Pattern.compile("(?s)```\\w*\n(.*?)```")
                .matcher(section)
                .results()
                .map(block -> block.group(1))
                .toList();
    }

    private static Run as(String user, String command) {
        return shell("cd /; exec setpriv --reuid=" + user + " --regid=65534 --clear-groups bash -ec \"$COMMAND\"")
                .with("COMMAND", command);
    }

    private static String out(String script) {
        return shell(script).succeed().out().strip();
    }

    private static Run shell(String script) {
        return new Run(folder + "/enter", "bash", "-ec", script).without("GPUPLACE_CONFIG");
    }
}
