package io.gpuplace.coordinator;

import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.api.Json;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpHeaders;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.util.zip.GZIPInputStream;
import tools.jackson.databind.JsonNode;

/** Plain requests, as curl would make them. Every answer is checked against the OpenAPI document. */
record Http(URI address) {
    static final HttpClient CLIENT =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    record Answer(int status, String text, HttpHeaders headers) {
        JsonNode json() {
            return Json.read(text, JsonNode.class);
        }

        <T> T as(Class<T> type) {
            assertThat(status).as(text).isBetween(200, 299);
            return Json.read(text, type);
        }

        String header(String name) {
            return headers.firstValue(name).orElse(null);
        }

        /** The status, and the field that a problem names. */
        String refusal() {
            return (status + " " + (status < 400 ? "" : json().path("field").asString(""))).strip();
        }
    }

    Answer get(String path, String... headers) {
        return send("GET", path, HttpRequest.BodyPublishers.noBody(), headers);
    }

    Answer put(String path, Object body, String... headers) {
        return send(
                "PUT",
                path,
                HttpRequest.BodyPublishers.ofByteArray(
                        switch (body) {
                            case byte[] bytes -> bytes;
                            case String text -> text.getBytes(StandardCharsets.UTF_8);
                            default -> Json.bytes(body);
                        }),
                headers);
    }

    Answer post(String path, Object body, String... headers) {
        return send("POST", path, HttpRequest.BodyPublishers.ofByteArray(Json.bytes(body)), headers);
    }

    Answer delete(String path, String... headers) {
        return send("DELETE", path, HttpRequest.BodyPublishers.noBody(), headers);
    }

    Answer send(String method, String path, HttpRequest.BodyPublisher body, String... headers) {
        var request = HttpRequest.newBuilder(URI.create(address + path)).method(method, body);
        try {
            var response = CLIENT.send(
                    (headers.length == 0 ? request : request.headers(headers)).build(),
                    HttpResponse.BodyHandlers.ofInputStream());
            boolean gzip = response.headers().firstValue("Content-Encoding").isPresent();
            try (InputStream in = gzip ? new GZIPInputStream(response.body()) : response.body()) {
                var answer = new Answer(
                        response.statusCode(),
                        new String(in.readAllBytes(), StandardCharsets.UTF_8),
                        response.headers());
                OpenApi.check(method, response.uri().getRawPath(), answer);
                return answer;
            }
        } catch (IOException | InterruptedException e) {
            throw new AssertionError(method + " " + path + " failed", e);
        }
    }
}
