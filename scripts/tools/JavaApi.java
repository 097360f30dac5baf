import java.io.IOException;
import java.lang.reflect.AnnotatedType;
import java.lang.reflect.Executable;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Parameter;
import java.lang.reflect.RecordComponent;
import java.lang.reflect.Type;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Lists the library's public types and members, one promise or demand a line. */
final class JavaApi {
    private final List<String> lines = new ArrayList<>();

    static List<String> of(Path tree) throws IOException, ReflectiveOperationException {
        JavaApi api = new JavaApi();
        for (String name : List.of("gpuplace-agent.jar", "gpuplace-api.jar")) {
            try (JarFile jar = new JarFile(tree.resolve("lib/agent/" + name).toFile())) {
                for (JarEntry entry : Collections.list(jar.entries())) {
                    if (entry.getName().matches("io/gpuplace/(api/)?[\\w$]+\\.class")) {
                        api.type(Class.forName(
                                entry.getName().replace(".class", "").replace('/', '.')));
                    }
                }
            }
        }
        return api.lines;
    }

    private void type(Class<?> type) throws IllegalAccessException {
        for (Class<?> outer = type; outer != null; outer = outer.getEnclosingClass()) {
            if (!isVisible(outer.getModifiers())) {
                return;
            }
        }
        String name = type.getName();
        lines.add(name);
        lines.add(name + " is " + (type.isInterface() ? "an interface" : "a class")
                + list(" of <", type.getTypeParameters(), ">"));
        demand(Modifier.isFinal(type.getModifiers()) || type.isSealed(), name, "not to be extended");
        demand(Modifier.isAbstract(type.getModifiers()), name, "not to be instantiated");
        supertypes(name, type);
        if (type.isRecord()) {
            // By place, since a record pattern goes by it, and two components of one type could be swapped unseen.
            RecordComponent[] components = type.getRecordComponents();
            for (int place = 0; place < components.length; place++) {
                lines.add(name + " has " + components[place].getName() + " as component " + place);
            }
        }
        for (Field field : type.getDeclaredFields()) {
            if (isVisible(field.getModifiers())) {
                boolean isStatic = Modifier.isStatic(field.getModifiers());
                // A text is a name on the wire. A number is a limit, which may be raised.
                lines.add(name + "." + field.getName() + ": " + (isStatic ? "static " : "")
                        + field.getGenericType().getTypeName()
                        + (isStatic && field.get(null) instanceof String text ? " = \"" + text + "\"" : ""));
            }
        }
        Arrays.stream(type.getDeclaredConstructors()).forEach(this::member);
        Arrays.stream(type.getDeclaredMethods()).forEach(this::member);
    }

    private void supertypes(String name, Class<?> type) {
        List<Class<?>> direct = new ArrayList<>(List.of(type.getInterfaces()));
        if (type.getSuperclass() != null && type.getSuperclass() != Object.class) {
            direct.add(type.getSuperclass());
        }
        for (Class<?> supertype : direct) {
            lines.add(name + " is a " + supertype.getName());
            supertypes(name, supertype);
        }
    }

    private void member(Executable member) {
        if (!isVisible(member.getModifiers()) || member.isSynthetic()) {
            return;
        }
        String type = member.getDeclaringClass().getName();
        String call = list("(", member.getGenericParameterTypes(), member.isVarArgs() ? "...)" : ")");
        String name = (member instanceof Method ? type + "." + member.getName() : type + ".new")
                + (call.isEmpty() ? "()" : call);
        String subject = member instanceof Method method
                ? name + ": " + (Modifier.isStatic(method.getModifiers()) ? "static " : "")
                        + method.getGenericReturnType().getTypeName()
                : name;
        lines.add(subject);
        Parameter[] parameters = member.getParameters();
        for (int place = 0; place < parameters.length; place++) {
            if (isNullable(parameters[place].getAnnotatedType())) {
                lines.add(name + " takes null as argument " + place);
            }
        }
        for (Class<?> thrown : member.getExceptionTypes()) {
            // Losing one is a break too: a catch of it would no longer compile.
            lines.add(name + " throws " + thrown.getName());
            demand(true, subject, "to handle " + thrown.getName());
        }
        demand(isNullable(member.getAnnotatedReturnType()), subject, "to expect null");
        demand(Modifier.isProtected(member.getModifiers()), subject, "to call it from a subclass");
        demand(Modifier.isAbstract(member.getModifiers()), type, "to implement " + member.getName() + call);
    }

    private void demand(boolean made, String subject, String what) {
        if (made) {
            lines.add(subject + " ! " + what);
        }
    }

    private static boolean isVisible(int modifiers) {
        return Modifier.isPublic(modifiers) || Modifier.isProtected(modifiers);
    }

    private static boolean isNullable(AnnotatedType type) {
        return type.isAnnotationPresent(Nullable.class);
    }

    private static String list(String before, Type[] types, String after) {
        return types.length == 0
                ? ""
                : Arrays.stream(types).map(Type::getTypeName).collect(Collectors.joining(", ", before, after));
    }
}
