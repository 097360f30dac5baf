package io.gpuplace.coordinator;

import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/**
 * A JDBC URL with its password taken out, since the driver and the pool quote URLs in their messages.
 *
 * @param password null if the URL had none
 */
record PostgresUrl(String url, @Nullable String password) {
    private static final String PREFIX = "jdbc:postgresql:";
    private static final String PASSWORD = "password=";

    static PostgresUrl parse(String text) {
        String[] addressAndQuery = text.strip().split("\\?", 2);
        if (!addressAndQuery[0].startsWith(PREFIX) || addressAndQuery[0].contains("@")) {
            throw new IllegalArgumentException(
                    "--database must look like jdbc:postgresql://host:5432/gpuplace?user=gpuplace. For SQLite, name a folder with --data.");
        }
        var url = new StringJoiner("&", addressAndQuery[0] + "?", "").setEmptyValue(addressAndQuery[0]);
        String password = null;
        for (String parameter : addressAndQuery.length == 1 ? new String[0] : addressAndQuery[1].split("&", -1)) {
            if (parameter.startsWith(PASSWORD)) {
                password = decoded(parameter.substring(PASSWORD.length()));
            } else {
                url.add(parameter);
            }
        }
        return new PostgresUrl(url.toString(), password);
    }

    @Override
    public String toString() {
        return url;
    }

    private static String decoded(String password) {
        try {
            return URLDecoder.decode(password, StandardCharsets.UTF_8);
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(
                    "the password in the database's URL has a stray '%'. Set GPUPLACE_DATABASE_PASSWORD instead.", e);
        }
    }
}
