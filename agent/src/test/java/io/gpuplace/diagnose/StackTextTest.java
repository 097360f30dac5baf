package io.gpuplace.diagnose;

import static org.assertj.core.api.Assertions.assertThat;

import io.gpuplace.api.internal.evidence.RankStack.Place;
import io.gpuplace.diagnose.stack.StackText;
import org.junit.jupiter.api.Test;

/** What eu-stack printed of the system tests' {@code stall.c}, with the program's folder left out. */
class StackTextTest {
    @Test
    void aRankOnItsWayIntoALibraryIsInTheFunctionThatCallsIt() {
        String dump = """
                TID 31560:
                #0  0x000055cc0dc820f0 - /stall
                #1  0x000055cc0dc82300 load_batch - /stall
                #2  0x000055cc0dc823e5 main - /stall
                #3  0x00007f22074e624a __libc_start_call_main - /usr/lib/x86_64-linux-gnu/libc.so.6
                #4  0x00007f22074e6305 __libc_start_main@@GLIBC_2.34 - /usr/lib/x86_64-linux-gnu/libc.so.6
                #5  0x000055cc0dc82151 _start - /stall
                """;
        assertThat(StackText.compiled(dump, "/stall")).contains(new Place("load_batch", null));
    }

    @Test
    void aStrippedProgramGoesByItsFileName() {
        String dump = """
                TID 590:
                #0  0x00007fbe0cef9df2 pause - /usr/lib/x86_64-linux-gnu/libc.so.6
                #1  0x00005569345cb279 - /app
                #2  0x00005569345cb3e5 - /app
                #3  0x00007fbe0ce4d24a __libc_start_call_main - /usr/lib/x86_64-linux-gnu/libc.so.6
                #4  0x00007fbe0ce4d305 __libc_start_main@@GLIBC_2.34 - /usr/lib/x86_64-linux-gnu/libc.so.6
                #5  0x00005569345cb151 - /app
                """;
        assertThat(StackText.compiled(dump, "/app")).contains(new Place("app", null));
    }
}
