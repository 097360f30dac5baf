package io.gpuplace.coordinator.security;

import io.gpuplace.coordinator.http.ProblemException;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.MethodParameter;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.web.bind.support.WebDataBinderFactory;
import org.springframework.web.context.request.NativeWebRequest;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.method.support.HandlerMethodArgumentResolver;
import org.springframework.web.method.support.ModelAndViewContainer;
import org.springframework.web.servlet.HandlerInterceptor;
import org.springframework.web.servlet.config.annotation.InterceptorRegistry;
import org.springframework.web.servlet.config.annotation.WebMvcConfigurer;

/** Gives a route its {@link Viewer}, and keeps a user with private jobs out of any route that forgot to take one. */
@Configuration(proxyBeanMethods = false)
class ViewerConfiguration implements WebMvcConfigurer, HandlerMethodArgumentResolver, HandlerInterceptor {
    private static final Set<String> READS = Set.of("GET", "HEAD");

    private final AccessSettings access;

    ViewerConfiguration(AccessSettings access) {
        this.access = access;
    }

    @Override
    public void addArgumentResolvers(List<HandlerMethodArgumentResolver> resolvers) {
        resolvers.add(this);
    }

    @Override
    public void addInterceptors(InterceptorRegistry registry) {
        if (access.privateJobs()) {
            registry.addInterceptor(this);
        }
    }

    @Override
    public boolean supportsParameter(MethodParameter parameter) {
        return parameter.getParameterType() == Viewer.class;
    }

    @Override
    public Viewer resolveArgument(
            MethodParameter parameter,
            @Nullable ModelAndViewContainer container,
            NativeWebRequest request,
            @Nullable WebDataBinderFactory binders) {
        return viewer();
    }

    @Override
    public boolean preHandle(HttpServletRequest request, HttpServletResponse response, Object handler) {
        if (handler instanceof HandlerMethod route
                && request.getDispatcherType() == DispatcherType.REQUEST
                && READS.contains(request.getMethod())
                && !route.hasMethodAnnotation(NoJobDetails.class)
                && !List.of(route.getMethod().getParameterTypes()).contains(Viewer.class)
                && !viewer().seesAll()) {
            throw ProblemException.of(403, "jobs are private here, and this route would show everyone's");
        }
        return true;
    }

    private Viewer viewer() {
        var authentication =
                Objects.requireNonNull(SecurityContextHolder.getContext().getAuthentication());
        return access.viewerOf((Caller) Objects.requireNonNull(authentication.getPrincipal()));
    }
}
