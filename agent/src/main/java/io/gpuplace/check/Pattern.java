package io.gpuplace.check;

/**
 * Bytes of which each word depends on its place.
 *
 * @param origin the number of the first word
 * @param inversion is XORed with each word
 */
public record Pattern(long seed, long origin, long inversion) {
    public static Pattern of(long seed) {
        return new Pattern(seed, 0, 0);
    }

    /** The pattern in which every bit is the other way. */
    public Pattern inverse() {
        return new Pattern(seed, origin, ~inversion);
    }

    long word(long index) {
        return Noise.at(seed, origin + index) ^ inversion;
    }

    byte byteAt(long offset) {
        return (byte) (word(offset / Long.BYTES) >>> (offset % Long.BYTES * Byte.SIZE));
    }
}
