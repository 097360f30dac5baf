package io.gpuplace.coordinator.fault;

import io.gpuplace.api.Finding;
import io.gpuplace.api.Json;
import io.gpuplace.api.internal.HardwareFindings;
import io.gpuplace.api.internal.XidCatalog;
import io.gpuplace.coordinator.store.Rows;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Repository;

/** Reads faults out of the findings of nodes and GPUs, and out of the Xids. */
@Repository
class FaultRepository {
    /** Of each table. */
    private static final int MAX_ROWS = 50_000;

    /** Every GPU on an NVSwitch takes a while to register after a boot. */
    private static final Duration REGISTRATION = Duration.ofMinutes(5);

    /** The Xids themselves are counted. A silent node may just be switched off. */
    private static final Set<String> NOT_COUNTED = Set.of("xid-hardware", "node-silent");

    private final JdbcClient jdbc;

    record Found(List<Fault> faults, boolean truncated) {}

    FaultRepository(JdbcClient jdbc) {
        this.jdbc = jdbc;
    }

    /** Those that lasted into the time since then. */
    Found since(Instant since, Instant now) {
        List<Optional<Fault>> findings = jdbc.sql("""
                        select doc, raised_at, cleared_at from findings where job = 0 and (cleared_at is null or cleared_at >= ?)
                        order by raised_at desc limit ?""")
                .params(since.toEpochMilli(), MAX_ROWS)
                .query((row, _) -> toFault(
                        Json.read(row.getBytes("doc"), Finding.class),
                        Instant.ofEpochMilli(row.getLong("raised_at")),
                        Rows.instant(row, "cleared_at"),
                        now))
                .list();
        List<Fault> xids = jdbc.sql("""
                        select gpu, node, code, min(at) as first_at, max(at) as last_at from xids where at >= ? and hardware = 1
                        group by gpu, node, code, at / 60000 order by last_at desc limit ?""")
                .params(since.toEpochMilli(), MAX_ROWS)
                .query((row, _) -> new Fault(
                        row.getString("gpu"),
                        row.getString("node"),
                        "xid-" + row.getInt("code"),
                        XidCatalog.meaning(row.getInt("code")),
                        Instant.ofEpochMilli(row.getLong("first_at")),
                        Instant.ofEpochMilli(row.getLong("last_at"))))
                .list();
        return new Found(
                Stream.concat(findings.stream().flatMap(Optional::stream), xids.stream())
                        .toList(),
                findings.size() == MAX_ROWS || xids.size() == MAX_ROWS);
    }

    private static Optional<Fault> toFault(Finding finding, Instant from, @Nullable Instant until, Instant now) {
        boolean booting = finding.code().equals("fabric-unregistered")
                && from.plus(REGISTRATION).isAfter(until == null ? now : until);
        return booting || NOT_COUNTED.contains(finding.code()) || !HardwareFindings.makesUnwell(finding)
                ? Optional.empty()
                : Optional.of(new Fault(finding.gpu(), finding.node(), finding.code(), null, from, until));
    }

    /** The MIG slices that a card has ever had. */
    List<String> slicesOf(String card) {
        return jdbc.sql("select gpu from gpu_parents where parent = ? limit 64")
                .param(card)
                .query((row, _) -> row.getString(1))
                .list();
    }
}
