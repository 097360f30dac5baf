package io.gpuplace.coordinator.condition;

import io.gpuplace.api.CheckResult;
import io.gpuplace.api.ModelSpeed;
import io.gpuplace.coordinator.store.Transaction;
import java.util.List;
import java.util.Map;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Repository;

/** What each GPU reached in its last memory check. Copies to and from the host depend on the machine, and are not kept. */
@Repository
public class GpuSpeedRepository {
    private final JdbcClient jdbc;

    GpuSpeedRepository(JdbcClient jdbc) {
        this.jdbc = jdbc;
    }

    /** @param models of the GPUs that the job had, by UUID */
    public void record(Transaction transaction, CheckResult memory, Map<String, String> models) {
        String upsert = """
                insert into gpu_speeds (gpu, model, on_device_mbps) values (?, ?, ?)
                on conflict (gpu) do update set model = excluded.model, on_device_mbps = excluded.on_device_mbps""";
        for (Object row : memory.figures().get("ranks") instanceof List<?> rows ? rows : List.of()) {
            if (row instanceof Map<?, ?> figures
                    && figures.get("gpu") instanceof String gpu
                    && models.containsKey(gpu)
                    && figures.get("onDeviceGBps") instanceof Number speed) {
                transaction.update(upsert, gpu, models.get(gpu), Math.round(speed.doubleValue() * 1000));
            }
        }
    }

    public ModelSpeed of(String model, String except) {
        List<Long> speeds = jdbc.sql(
                        "select on_device_mbps from gpu_speeds where model = ? and gpu <> ? order by on_device_mbps")
                .params(model, except)
                .query((row, _) -> row.getLong(1))
                .list();
        return new ModelSpeed(model, speeds.size(), speeds.isEmpty() ? null : speeds.get(speeds.size() / 2) / 1000.0);
    }
}
