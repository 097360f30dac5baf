package io.gpuplace.coordinator;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.springframework.web.bind.annotation.RequestMethod;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.servlet.mvc.method.annotation.RequestMappingHandlerMapping;

/** Makes requests for every route that reads, from Spring's own list of them. */
final class RouteWalk {
    private static final Pattern VARIABLE = Pattern.compile("\\{(\\w+)}");

    private RouteWalk() {}

    /** By their paths. */
    static Map<String, HandlerMethod> reads(Coordinator coordinator) {
        Map<String, HandlerMethod> routes = new TreeMap<>();
        coordinator.bean(RequestMappingHandlerMapping.class).getHandlerMethods().forEach((mapping, handler) -> {
            var methods = mapping.getMethodsCondition().getMethods();
            if (methods.isEmpty() || methods.contains(RequestMethod.GET)) {
                mapping.getPatternValues().forEach(path -> routes.put(path, handler));
            }
        });
        return routes;
    }

    /** The path with every value of its variables: each as it is, and with every value of one parameter at a time. */
    static List<String> requests(String path, HandlerMethod handler, Map<String, List<String>> values) {
        List<String> requests = new ArrayList<>();
        Matcher variable = VARIABLE.matcher(path);
        if (variable.find()) {
            Objects.requireNonNull(
                            values.get(variable.group(1)), () -> "the test has no values for " + variable.group())
                    .forEach(
                            value -> requests.addAll(requests(path.replace(variable.group(), value), handler, values)));
            return requests;
        }
        requests.add(path);
        for (var parameter : handler.getMethod().getParameters()) {
            RequestParam named = parameter.getAnnotation(RequestParam.class);
            if (named != null) {
                String name =
                        (named.name() + named.value()).isEmpty() ? parameter.getName() : named.name() + named.value();
                values.getOrDefault(name, List.of()).forEach(value -> requests.add(path + "?" + name + "=" + value));
            }
        }
        return requests;
    }
}
