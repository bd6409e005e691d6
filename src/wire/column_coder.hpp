#pragma once

// `put_moving_lanes` for a pack of rows at once, which gives the same bits several times as fast.
// Each step works on one lane of all the rows, so that none has to wait for the length of a code.

#include "wire/residual.hpp"

namespace entangle::wire {

/// A string of up to 64 bits for each row of a pack.
struct alignas(sizeof(Pack)) PackOfBits {
    Pack low{};
    Pack high{};
    /// Above 64, the bits are garbage.
    Pack size{};

    /// Puts a code of fewer than 32 bits in front.
    template <typename Count>
    ENTANGLE_INLINE void prepend(const Pack& code, const Count& length) {
        high = high << length | low >> 1U >> (31 - length);
        low = low << length | code;
        size += length;
    }

    [[nodiscard]] ENTANGLE_INLINE std::uint64_t bits_of(std::size_t row) const {
        return std::uint64_t{lane_of(high, row)} << 32U | lane_of(low, row);
    }
};

/// What a `ColumnCoder` found for each row. A mask is set if it is not zero.
struct CodedColumns {
    PackOfBits residuals;
    /// A still lane has changed.
    Pack still_changed{};
    /// The residuals are of no use: one has a long code, or a rotation's pivot has changed.
    Pack unusual{};
};

/// Codes several packs of rows that have one format, or one pack against several sets of baselines.
///
/// A residual is a long chain of steps that wait for each other. So all lanes of all jobs go
/// through one short stretch of the chain before any goes on, and the processor overlaps them.
class ColumnCoder {
public:
    struct Job {
        Extrapolator::Terms terms;
        /// The sets of columns that the rows are in, and each of their baselines.
        std::size_t rows = 0;
        std::array<std::size_t, 3> sets{};
        CodedColumns coded;
    };

    ENTANGLE_INLINE void code(std::span<const LaneFormat> formats, const Columns& columns,
                              std::span<Job> jobs) {
        if (formats.size() * jobs.size() > work_.size()) [[unlikely]] {
            work_.resize(formats.size() * std::max<std::size_t>(2 * jobs.size(), 4));
        }
        Pack large{};
        const std::span moving = find_moving(formats, columns, jobs, large);
        if (is_any_set(large)) [[unlikely]] {
            find_errors<true>(moving);
        } else {
            find_errors<false>(moving);
        }
        for (Work& work : moving) {
            find_codes(work);
        }
        for (const Work& work : moving) {
            // A code of 32 bits or more, which is not used, must not shift by that much.
            work.job->coded.unusual |= (work.length >> 5U | work.too_long) & ~work.is_still;
            work.job->coded.residuals.prepend(work.code & ~work.is_still,
                                              work.length & 31U & ~work.is_still);
        }
    }

private:
    /// One lane of one job, on its way through the steps.
    struct alignas(sizeof(Pack)) Work {
        Pack change;
        Pack recent;
        Pack earlier;
        Pack is_still;
        Extrapolator::Trend trend;
        Pack error;
        Pack order;
        Pack code;
        Pack length;
        Pack too_long;
        Job* job;
        unsigned spare;
    };

    /// Lists the lanes that move in any row, last first, and deals with the others.
    ENTANGLE_INLINE std::span<Work> find_moving(std::span<const LaneFormat> formats,
                                                const Columns& columns, std::span<Job> jobs,
                                                Pack& large) {
        Work* work = work_.data();
        for (Job& job : jobs) {
            const Pack* rows = columns[job.rows];
            const std::array baselines{columns[job.sets[0]] - rows, columns[job.sets[1]] - rows,
                                       columns[job.sets[2]] - rows};
            Pack still_changed{};
            Pack unusual{};
            for (std::size_t lane = formats.size(); lane-- > 0;) {
                const LaneFormat format = formats[lane];
                const Pack* row = rows + lane;
                const Pack change = *row - row[baselines[0]];
                const Pack recent = row[baselines[0]] - row[baselines[1]];
                const Pack earlier = row[baselines[1]] - row[baselines[2]];
                if (!format.continuous || !is_any_set(recent | earlier)) {
                    still_changed |= change;
                    unusual |= format.pivot ? recent | earlier | change : Pack{};
                    continue;
                }
                const unsigned spare = 32U - format.width;
                work->change = change;
                work->recent = spare == 0 ? recent : sign_extend(recent, spare);
                work->earlier = spare == 0 ? earlier : sign_extend(earlier, spare);
                work->is_still = where_zero(recent | earlier);
                work->job = &job;
                work->spare = spare;
                still_changed |= change & work->is_still;
                large |= Extrapolator::where_large(work->recent, work->earlier);
                ++work;
            }
            job.coded.residuals.low = job.coded.residuals.high = job.coded.residuals.size = Pack{};
            job.coded.still_changed = still_changed;
            job.coded.unusual = unusual;
        }
        return {work_.data(), work};
    }

    /// No lambda, which might not be inlined: with and without AVX2, a pack is returned
    /// differently.
    template <bool AnyLarge>
    ENTANGLE_INLINE static Pack large_of(const Work& work) {
        return AnyLarge ? Extrapolator::where_large(work.recent, work.earlier) : Pack{};
    }

    template <bool AnyLarge>
    ENTANGLE_INLINE static void find_errors(std::span<Work> moving) {
        for (Work& work : moving) {
            work.trend = Extrapolator::trend(work.job->terms, work.recent, work.earlier,
                                             large_of<AnyLarge>(work));
        }
        for (Work& work : moving) {
            const Extrapolator::Guesses guesses =
                Extrapolator::guess(work.job->terms, work.trend, large_of<AnyLarge>(work));
            work.error = errors_of(work.change, guesses, work.spare);
            work.order = guesses.order;
        }
    }

    /// As `put_residual`, but for the escape.
    ENTANGLE_INLINE static void find_codes(Work& work) {
        const Pack step = (Pack{} + 1U) << work.order;
        // The place in the range, with a 1 above it. A float's exponent finds that, below 2^24.
        const Pack marked = larger_signed(work.error - step, (work.error & (step - 1U)) | step);
        const Pack width = ((float_bits(marked) >> 23U) + 1U) & 31U;
        const Pack zeros = width - work.order + smaller(work.error >> work.order, Pack{} + 2U);
        work.code = ((marked + marked + 1U) ^ (Pack{} + 2U) << width) << (zeros & 31U);
        work.length = zeros + 1U + width;
        work.too_long = (work.error | step) >> 24U | where_negative(escape_zeros - 1 - zeros);
    }

    std::vector<Work> work_;
};

} // namespace entangle::wire
