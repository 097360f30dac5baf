package io.gpuplace.coordinator.fabric;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.gpuplace.api.Fabric;
import io.gpuplace.api.FabricAudit;
import io.gpuplace.api.internal.fabric.FabricTree;
import io.gpuplace.coordinator.job.StoredJob;
import io.gpuplace.coordinator.node.NodeAttachments;
import io.gpuplace.coordinator.store.ChangeFeed;
import io.gpuplace.coordinator.store.ChangeListener;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.stereotype.Service;

/** Joins the administrator's fabric with the agents' reports, and audits jobs against it. No audit is stored. */
@Service
public final class FabricService implements ChangeListener {
    /** A job with more is not audited, since its nodes' names are whatever its user sent. */
    private static final int MAX_NODES = 50_000;

    private static final int BYTES_PER_NODE = 500;

    private final FabricRepository repository;
    private final NodeAttachments attachments;
    private final ChangeFeed feed;
    private volatile @Nullable Snapshot snapshot;

    /** Every open page of a job asks again at each event. */
    private final Cache<AuditKey, FabricAudit> audits = Caffeine.newBuilder()
            .maximumWeight(Runtime.getRuntime().maxMemory() / 64)
            .weigher((AuditKey key, FabricAudit audit) -> BYTES_PER_NODE * (1 + key.nodes()))
            .expireAfterAccess(Duration.ofMinutes(1))
            .executor(Runnable::run)
            .build();

    private record Snapshot(long serial, long revision, Fabric fabric, FabricTree tree) {}

    private record AuditKey(long snapshot, long job, long revision, int nodes) {}

    private long serial;

    FabricService(FabricRepository repository, NodeAttachments attachments, ChangeFeed feed) {
        this.repository = repository;
        this.attachments = attachments;
        this.feed = feed;
    }

    Fabric fabric() {
        feed.refresh();
        return current().fabric();
    }

    /** Against the fabric as it is now, also for a job of long ago. */
    public FabricAudit audit(StoredJob job) {
        if (job.nodes() < 2 || job.nodes() > MAX_NODES) {
            return FabricAudit.NONE;
        }
        Snapshot now = current();
        return now.tree().nodes().isEmpty()
                ? FabricAudit.NONE
                : audits.get(
                        new AuditKey(now.serial(), job.pk(), job.revision(), job.nodes()),
                        _ -> new JobAuditor(now.tree(), job, repository.nodesOf(job.pk(), MAX_NODES)).audit());
    }

    private synchronized Snapshot current() {
        long revision = repository.revision();
        List<Fabric.Attachment> reported = attachments.all();
        Snapshot old = snapshot;
        boolean sameFile = old != null && old.revision() == revision;
        if (old != null && sameFile && old.fabric().reported().equals(reported)) {
            return old;
        }
        Fabric fabric = (old != null && sameFile ? old.fabric() : repository.find()).withReported(reported);
        Snapshot next = new Snapshot(++serial, revision, fabric, new FabricTree(fabric));
        snapshot = next;
        return next;
    }

    @Override
    public void reset() {
        snapshot = null;
    }
}
