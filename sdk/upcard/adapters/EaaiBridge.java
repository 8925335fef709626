import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.Array;
import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.StringJoiner;

/**
 * Calls a GinRummyPlayer's methods for eaai.py, which sends one call a line.
 *
 * A call is the method's name and its arguments, separated by tabs. Spaces separate cards, and
 * commas separate melds. It uses only reflection, because
 * entries keep the framework's classes in various packages.
 */
public class EaaiBridge {
    private final Map<String, Method> methods = new HashMap<>();
    private final Map<String, Object> cards = new HashMap<>();
    private final Object player;

    public static void main(String[] args) throws Exception {
        // The player's own output goes to the log, and it cannot read our calls.
        PrintStream replies = new PrintStream(System.out, true, "UTF-8");
        BufferedReader calls = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        System.setOut(System.err);
        System.setIn(new ByteArrayInputStream(new byte[0]));

        EaaiBridge bridge = load(args[0]);
        calls.readLine(); // Reading the first line tells the adapter that the player has loaded.
        for (String line; (line = calls.readLine()) != null; ) {
            replies.println("upcard-reply\t" + bridge.call(line.split("\t", -1)));
        }
        System.exit(0); // The player may have left threads running.
    }

    /** Loads a player that is given as `Name` or as `Name(argument, ...)`, or exits. */
    private static EaaiBridge load(String player) throws ReflectiveOperationException {
        String[] words = player.split("\\s*[(),]\\s*");
        String name = words[0];
        String problem;
        try {
            return new EaaiBridge(Class.forName(name), Arrays.copyOfRange(words, 1, words.length));
        } catch (ClassNotFoundException error) {
            problem = "the class " + name + " is not on the classpath. Give its full name as "
                + "`class` in bot.toml, or remove `classpath` to have the sources compiled";
        } catch (NoClassDefFoundError error) {
            problem = "the class " + error.getMessage() + " is not on the classpath. List the "
                + "framework's classes and every library as `classpath` in bot.toml";
        } catch (InstantiationException error) {
            problem = name + " is abstract. Give the class that plays";
        } catch (IllegalArgumentException | UnsupportedClassVersionError error) {
            problem = error.getMessage();
        } catch (InvocationTargetException | ExceptionInInitializerError error) {
            System.err.println(error.getCause() + stackOf(error.getCause()));
            problem = name + " threw " + error.getCause() + " as it loaded";
        }
        System.err.println("Error: " + problem);
        System.exit(1);
        return null;
    }

    private EaaiBridge(Class<?> playerClass, String[] arguments) throws ReflectiveOperationException {
        Class<?> api = findInterface(playerClass);
        if (api == null) {
            throw new IllegalArgumentException(
                playerClass.getName() + " does not implement GinRummyPlayer");
        }
        for (Method method : api.getMethods()) {
            method.setAccessible(true);
            methods.put(method.getName(), method);
        }
        // Players compare cards with ==, so they must get the framework's own 52 objects.
        Class<?> cardClass = methods.get("willDrawFaceUpCard").getParameterTypes()[0];
        for (Object card : (Object[]) cardClass.getField("allCards").get(null)) {
            cards.put(card.toString(), card);
        }
        try {
            // This class builds its tables as it loads, which should not be on the move clock.
            Class.forName(api.getName().replace("GinRummyPlayer", "GinRummyUtil"));
        } catch (ClassNotFoundException unused) {
            // A player need not use it.
        }
        player = construct(playerClass, arguments);
    }

    private static Object construct(Class<?> type, String[] words)
            throws ReflectiveOperationException {
        List<String> signatures = new ArrayList<>();
        Constructor<?>[] constructors = type.getDeclaredConstructors();
        Arrays.sort(constructors, Comparator.comparing(Constructor::toString));
        for (Constructor<?> constructor : constructors) {
            Class<?>[] types = constructor.getParameterTypes();
            Object[] arguments = new Object[types.length];
            StringJoiner signature = new StringJoiner(", ", "(", ")");
            for (int i = 0; i < types.length; i++) {
                arguments[i] = i < words.length ? literal(words[i], types[i]) : null;
                signature.add(types[i].getSimpleName());
            }
            if (types.length == words.length && !Arrays.asList(arguments).contains(null)) {
                constructor.setAccessible(true);
                return constructor.newInstance(arguments);
            }
            signatures.add(signature.toString());
        }
        throw new IllegalArgumentException(type.getSimpleName() + " takes "
            + String.join(" or ", signatures) + ". Give the values in brackets after its name");
    }

    /** Returns the value that `text` would have in Java source, or null if it is of another type. */
    private static Object literal(String text, Class<?> type) {
        if (type == boolean.class && text.matches("true|false")) {
            return Boolean.valueOf(text);
        } else if ((type == int.class || type == long.class) && text.matches("-?\\d{1,9}")) {
            return Integer.valueOf(text);
        } else if (text.matches("-?\\d*\\.?\\d+([eE]-?\\d+)?")) {
            if (type == float.class) {
                return Float.valueOf(text);
            }
            return type == double.class ? Double.valueOf(text) : null;
        }
        boolean quoted = type == String.class && text.matches("\".*\"");
        return quoted ? text.substring(1, text.length() - 1) : null;
    }

    private static Class<?> findInterface(Class<?> type) {
        if (type == null || type.isInterface() && type.getSimpleName().equals("GinRummyPlayer")) {
            return type;
        }
        for (Class<?> each : type.getInterfaces()) {
            Class<?> found = findInterface(each);
            if (found != null) {
                return found;
            }
        }
        return findInterface(type.getSuperclass());
    }

    /** Returns "ok" and the result, or the name of an exception and its stack trace. */
    private String call(String[] words) throws IllegalAccessException {
        Method method = methods.get(words[0]);
        if (method == null) {
            return "ok\tnull"; // Early versions of the interface lack some of the reports.
        }
        Type[] types = method.getGenericParameterTypes();
        Object[] arguments = new Object[types.length];
        for (int i = 0; i < types.length; i++) {
            arguments[i] = parse(words[i + 1], types[i]);
        }
        try {
            return "ok\t" + format(method.invoke(player, arguments));
        } catch (InvocationTargetException wrapper) {
            Throwable error = wrapper.getCause();
            String message = error.getMessage() == null ? "in " + words[0] : error.getMessage();
            String text = message.substring(0, Math.min(message.length(), 500)) + stackOf(error);
            return error.getClass().getSimpleName() + "\t" + text.replaceAll("\\R", "\\\\n");
        }
    }

    private Object parse(String text, Type type) {
        if (type == int.class) {
            return Integer.parseInt(text);
        }
        if (type instanceof ParameterizedType) {
            Type itemType = ((ParameterizedType) type).getActualTypeArguments()[0];
            return parseList(text, itemType);
        }
        Class<?> itemClass = ((Class<?>) type).getComponentType();
        if (itemClass == null) {
            return cards.get(text.toUpperCase(Locale.ROOT));
        }
        List<Object> items = parseList(text, itemClass);
        Object array = Array.newInstance(itemClass, items.size());
        for (int i = 0; i < items.size(); i++) {
            Array.set(array, i, items.get(i));
        }
        return array;
    }

    private List<Object> parseList(String text, Type itemType) {
        List<Object> items = new ArrayList<>();
        for (String item : text.split(itemType instanceof ParameterizedType ? "," : " ")) {
            if (!item.isEmpty()) {
                items.add(parse(item, itemType));
            }
        }
        return items;
    }

    private static String format(Object value) {
        if (!(value instanceof List)) {
            return String.valueOf(value);
        }
        List<?> items = (List<?>) value;
        boolean nested = !items.isEmpty() && items.get(0) instanceof List;
        StringJoiner text = new StringJoiner(nested ? "," : " ");
        for (Object item : items) {
            text.add(format(item));
        }
        return text.toString();
    }

    /** Returns the first frames of a stack trace, down to where this bridge called the player. */
    private static String stackOf(Throwable error) {
        StringBuilder text = new StringBuilder();
        for (StackTraceElement frame : error.getStackTrace()) {
            if (frame.getClassName().contains(".reflect.") || text.length() > 1500) {
                break;
            }
            text.append("\n    at ").append(frame);
        }
        return text.toString();
    }
}
