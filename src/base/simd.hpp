#pragma once

// Without the extensions of GCC and Clang, the code is standard C++, as MSVC needs. MinGW's GCC
// also does without: it spills 32-byte vectors to a stack that it aligns to only 16 bytes.
#if defined(__GNUC__) && (defined(__clang__) || !defined(_WIN32))
#define ENTANGLE_GNU_EXTENSIONS
#endif

#if defined(ENTANGLE_GNU_EXTENSIONS) && defined(__x86_64__) && !defined(__AVX2__)
#define ENTANGLE_COMPILES_TWICE
#endif

// Only code that is inlined into a `with_simd` loop gets the wider instructions. Mark what such a
// loop calls often as inline, and what it calls rarely as out of line.
#ifdef ENTANGLE_GNU_EXTENSIONS
#define ENTANGLE_INLINE [[gnu::always_inline]] inline
#define ENTANGLE_OUT_OF_LINE [[gnu::noinline]]
#define ENTANGLE_FLATTEN [[gnu::flatten]]
#else
#define ENTANGLE_INLINE inline
#define ENTANGLE_OUT_OF_LINE
#define ENTANGLE_FLATTEN
#endif

// Goes before a short loop that should vectorise. Compilers otherwise unroll it first, and do not.
#if defined(__clang__)
#define ENTANGLE_VECTOR_LOOP _Pragma("clang loop unroll(disable)")
#elif defined(ENTANGLE_GNU_EXTENSIONS)
#define ENTANGLE_VECTOR_LOOP _Pragma("GCC unroll 1")
#else
#define ENTANGLE_VECTOR_LOOP
#endif

namespace entangle::base {

#ifdef ENTANGLE_COMPILES_TWICE
template <typename Loop>
[[gnu::target("avx2,bmi,bmi2,lzcnt,popcnt"), gnu::flatten]] auto with_avx2(const Loop& loop) {
    return loop();
}
#endif

/// Keeps a branch that is rarely taken from being turned into arithmetic that always runs.
ENTANGLE_INLINE void keep_branch() {
#ifdef ENTANGLE_GNU_EXTENSIONS
    __asm__ volatile("");
#endif
}

/// Runs a hot loop with the widest vector instructions that the processor has. The baseline of
/// x86-64 lacks vector shifts, so there the same source is compiled a second time, for AVX2.
template <typename Loop>
auto with_simd(const Loop& loop) {
#ifdef ENTANGLE_COMPILES_TWICE
    // Every processor with these two features has the others that `with_avx2` uses.
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) [[likely]] {
        return with_avx2(loop);
    }
#endif
    return loop();
}

} // namespace entangle::base
