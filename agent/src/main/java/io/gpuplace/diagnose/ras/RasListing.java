package io.gpuplace.diagnose.ras;

import io.gpuplace.api.internal.Mappers;
import io.gpuplace.base.Refusal;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;

/**
 * An answer to STATUS, in NCCL's own numbering. Whoever runs the job decides what the resident agent reads here, so it is
 * read token by token: as a tree, 2 MiB can take half of the agent's heap.
 */
final class RasListing {
    static final List<String> COLLECTIVES = List.of("AllReduce", "AllGather", "ReduceScatter", "Broadcast", "Reduce");

    /** NCCL 2.28 leaves out the comma after a missing rank's device. */
    private static final Pattern NO_COMMA = Pattern.compile("(\"nvml_dev\": -?\\d{1,10})(?=\n {0,20}\")");

    /** NCCL spends 200 characters or more on each rank and each communicator. */
    private static final int MIN_ENTRY_LENGTH = 50;

    /** ncclInProgress, which is a state and not an error. */
    private static final int IN_PROGRESS = 7;

    final List<Group> communicators = new ArrayList<>();
    String version = "";
    boolean hasMissingRanks;

    private final JsonParser json;
    private int entriesLeft;

    /** A communicator, with its missing ranks among the members. */
    static final class Group {
        final List<Member> members = new ArrayList<>();
        long size = -1;
    }

    static final class Member {
        /** In the order of {@link #COLLECTIVES}. */
        final long[] launchedByKind = new long[COLLECTIVES.size()];

        long rank = -1;
        String host = "";
        long pid = -1;
        boolean hasCounts;
        long launched;
        boolean unresponsive;
        boolean failed;
    }

    private RasListing(JsonParser json, int maxEntries) {
        this.json = json;
        entriesLeft = maxEntries;
    }

    /** @throws Refusal with a clause that says why it can't be used */
    static RasListing read(String text) {
        try (JsonParser json = Mappers.JSON.createParser(NO_COMMA.matcher(text).replaceAll("$1,"))) {
            RasListing listing = new RasListing(json, text.length() / MIN_ENTRY_LENGTH);
            json.nextToken();
            listing.readAnswer();
            return listing;
        } catch (JacksonException _) {
            throw Refusal.badInput("its answer is not JSON");
        }
    }

    private void readAnswer() {
        eachField(name -> {
            switch (name) {
                case "nccl_version" -> version = json.getValueAsString("");
                case "communicators" -> eachEntry(() -> communicators.add(readGroup()));
                default -> {}
            }
        });
    }

    private Group readGroup() {
        Group group = new Group();
        eachField(name -> {
            switch (name) {
                case "size" -> group.size = json.getValueAsLong(-1);
                case "ranks", "missing_ranks" ->
                    eachEntry(() -> {
                        hasMissingRanks |= name.equals("missing_ranks");
                        group.members.add(readMember());
                    });
                default -> {}
            }
        });
        return group;
    }

    private Member readMember() {
        Member member = new Member();
        eachField(name -> {
            switch (name) {
                case "rank" -> member.rank = json.getValueAsLong(-1);
                case "host" -> member.host = json.getValueAsString("");
                case "pid" -> member.pid = json.getValueAsLong(-1);
                case "status" -> eachField(flag -> readStatus(member, flag));
                case "collective_counts" -> eachField(kind -> readCount(member, kind));
                default -> {}
            }
        });
        return member;
    }

    private void readStatus(Member member, String flag) {
        switch (flag) {
            case "unresponsive", "considered_dead" -> member.unresponsive |= json.getValueAsBoolean(false);
            case "async_error" -> {
                long error = json.getValueAsLong(0);
                member.failed = error != 0 && error != IN_PROGRESS;
            }
            default -> {}
        }
    }

    private void readCount(Member member, String kind) {
        long count = json.getValueAsLong(0);
        member.hasCounts = true;
        member.launched += count;
        if (COLLECTIVES.contains(kind)) {
            member.launchedByKind[COLLECTIVES.indexOf(kind)] = count;
        }
    }

    /** @param read is called with the parser at the field's value, of which it may leave any unread */
    private void eachField(Consumer<String> read) {
        if (json.isExpectedStartObjectToken()) {
            for (String name; (name = json.nextName()) != null; json.skipChildren()) {
                json.nextToken();
                read.accept(name);
            }
        }
    }

    private void eachEntry(Runnable read) {
        if (json.isExpectedStartArrayToken()) {
            for (; json.nextToken() != JsonToken.END_ARRAY; json.skipChildren()) {
                if (entriesLeft-- == 0) {
                    throw Refusal.badInput("its answer is not NCCL's");
                }
                read.run();
            }
        }
    }
}
