/* Puts a file into the binary. Name the file as a prerequisite of the object, in mk/. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Defines `name` and `name_end`, the bounds of the file's bytes. A NUL follows them. */
#define MC_EMBED(name, path)                                                                                 \
    __asm__(".pushsection .rodata\n"                                                                         \
            ".balign 64\n" #name ":\n"                                                                       \
            ".incbin \"" path "\"\n" #name "_end:\n"                                                         \
            ".byte 0\n"                                                                                      \
            ".popsection\n");                                                                                \
    extern const char name[] __attribute__((visibility("hidden"))); /* NOLINT(bugprone-macro-parentheses) */ \
    extern const char name##_end[] __attribute__((visibility("hidden")))

#define MC_EMBEDDED_SIZE(name) ((size_t)((uintptr_t)name##_end - (uintptr_t)(name)))
