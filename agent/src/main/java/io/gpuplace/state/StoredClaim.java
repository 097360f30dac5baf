package io.gpuplace.state;

import io.gpuplace.linux.Users;
import java.io.IOException;
import java.nio.file.Path;

/**
 * A claim as it was found, with the ranks that have arrived since it was written.
 *
 * @param owner the user id of the file, which alone says whose it is
 */
public record StoredClaim(Path file, long owner, Claim claim) {
    public String ownerName() {
        try {
            return Users.ownerName(file);
        } catch (IOException _) {
            return "u" + owner;
        }
    }
}
