package io.gpuplace.check;

import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import java.lang.foreign.MemorySegment;

/** A kind of floating-point number. */
public enum Precision {
    SINGLE,
    DOUBLE;

    public String title() {
        return this == SINGLE ? "single" : "double";
    }

    public int bytes() {
        return this == SINGLE ? Float.BYTES : Double.BYTES;
    }

    public double get(MemorySegment numbers, long index) {
        return this == SINGLE ? numbers.getAtIndex(JAVA_FLOAT, index) : numbers.getAtIndex(JAVA_DOUBLE, index);
    }

    public double[] read(MemorySegment numbers) {
        if (this == DOUBLE) {
            return numbers.toArray(JAVA_DOUBLE);
        }
        float[] singles = numbers.toArray(JAVA_FLOAT);
        double[] values = new double[singles.length];
        for (int i = 0; i < values.length; i++) {
            values[i] = singles[i];
        }
        return values;
    }

    public void write(MemorySegment numbers, double... values) {
        if (this == DOUBLE) {
            numbers.copyFrom(MemorySegment.ofArray(values));
            return;
        }
        float[] singles = new float[values.length];
        for (int i = 0; i < values.length; i++) {
            singles[i] = (float) values[i];
        }
        numbers.copyFrom(MemorySegment.ofArray(singles));
    }

    /** The sum, rounded as this precision's own addition rounds it. */
    public double add(double a, double b) {
        return this == SINGLE ? (float) (a + b) : a + b;
    }
}
