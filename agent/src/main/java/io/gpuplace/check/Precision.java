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

    public void set(MemorySegment numbers, long index, double value) {
        if (this == SINGLE) {
            numbers.setAtIndex(JAVA_FLOAT, index, (float) value);
        } else {
            numbers.setAtIndex(JAVA_DOUBLE, index, value);
        }
    }

    /** The sum, rounded as this precision's own addition rounds it. */
    public double add(double a, double b) {
        return this == SINGLE ? (float) (a + b) : a + b;
    }
}
