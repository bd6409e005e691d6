#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace entangle::server {

/// A place in each of two sequences: one from before a change, and one from after it.
struct Places {
    std::size_t before = 0;
    std::size_t after = 0;
};

/// Equal elements, from a place in each sequence on.
struct EqualRun {
    Places start;
    std::size_t length = 0;
};

/// Finds the runs that two sequences have in common, so that few elements are left to be inserted,
/// removed or changed. `equal_from(places)` counts the equal elements from there on.
///
/// It is Ukkonen's search along diagonals, in rounds of a few differences each. The work is linear:
/// where the sequences have little in common, it gives up.
template <typename EqualFrom>
class Alignment {
public:
    Alignment(Places sizes, const EqualFrom& equal_from)
        : sizes_{sizes}, equal_from_{&equal_from} {}

    /// Appends the runs in order.
    void find(std::vector<EqualRun>& runs) {
        Places at;
        for (int setbacks = 0;
             setbacks < max_setbacks && at.before < sizes_.before && at.after < sizes_.after;) {
            const std::size_t first = runs.size();
            const Places reached = search(at, runs);
            const bool is_lost = reached.before < sizes_.before && reached.after < sizes_.after &&
                                 longest(runs, first) < anchor_length;
            if (is_lost) {
                ++setbacks;
                if (const Places found = jump(at, reached); found.before < sizes_.before) {
                    runs.resize(first);
                    at = found;
                    continue;
                }
                setbacks += max_setbacks / 2;
            }
            at = reached;
        }
    }

private:
    static constexpr int max_differences = 16;
    static constexpr int max_setbacks = 8;
    /// A run this long is taken for no accident.
    static constexpr std::size_t anchor_length = 8;
    static constexpr std::ptrdiff_t unreached = -1;

    /// The best way to a diagonal with some number of differences, in elements from before.
    struct Reach {
        std::ptrdiff_t run_start = unreached;
        std::ptrdiff_t end = unreached;
        int came_from = 0;
    };

    static std::size_t longest(const std::vector<EqualRun>& runs, std::size_t first) {
        std::size_t length = 0;
        for (; first < runs.size(); ++first) {
            length = std::max(length, runs[first].length);
        }
        return length;
    }

    /// On diagonal `d`, the place after is `d` elements further on than the place before.
    static Places on(Places origin, int diagonal, std::ptrdiff_t step) {
        return {origin.before + static_cast<std::size_t>(step),
                origin.after + static_cast<std::size_t>(step + diagonal)};
    }

    Reach& reach(int differences, int diagonal) {
        const int place = differences * differences + differences + diagonal;
        return reaches_[static_cast<std::size_t>(place)];
    }

    /// One more change, removal or insertion, and then as many equal elements as there are.
    Reach extend(Places origin, int differences, int diagonal) {
        Reach best{differences == 0 ? 0 : unreached};
        for (const int from : {diagonal, diagonal + 1, diagonal - 1}) {
            if (std::abs(from) >= differences || reach(differences - 1, from).end == unreached) {
                continue;
            }
            const std::ptrdiff_t step =
                reach(differences - 1, from).end + (from < diagonal ? 0 : 1);
            if (const Places at = on(origin, diagonal, step);
                step > best.run_start && at.before <= sizes_.before && at.after <= sizes_.after) {
                best = {step, step, from};
            }
        }
        if (best.run_start != unreached) {
            best.end = best.run_start + static_cast<std::ptrdiff_t>(
                                            (*equal_from_)(on(origin, diagonal, best.run_start)));
        }
        return best;
    }

    /// One round. Returns how far it got.
    Places search(Places origin, std::vector<EqualRun>& runs) {
        Places furthest = origin;
        int differences = 0;
        int diagonal = 0;
        bool is_done = false;
        for (int count = 0; count <= max_differences && !is_done; ++count) {
            for (int tried = -count; tried <= count; ++tried) {
                const Reach& found = reach(count, tried) = extend(origin, count, tried);
                const Places end = on(origin, tried, found.end);
                if (found.end != unreached &&
                    end.before + end.after > furthest.before + furthest.after) {
                    furthest = end;
                    differences = count;
                    diagonal = tried;
                }
            }
            is_done = furthest.before == sizes_.before && furthest.after == sizes_.after;
        }
        const auto first = static_cast<std::ptrdiff_t>(runs.size());
        for (; differences >= 0; diagonal = reach(differences--, diagonal).came_from) {
            if (const Reach& way = reach(differences, diagonal); way.end > way.run_start) {
                runs.push_back({on(origin, diagonal, way.run_start),
                                static_cast<std::size_t>(way.end - way.run_start)});
            }
        }
        std::reverse(runs.begin() + first, runs.end());
        return furthest;
    }

    /// Looks for the end of a long insertion or removal that starts near `from`. Returns `sizes_`
    /// if there is none.
    [[nodiscard]] Places jump(Places from, Places probe) const {
        for (std::size_t gap = 1;
             probe.before + gap < sizes_.before || probe.after + gap < sizes_.after; ++gap) {
            for (const Places shift : {Places{gap, 0}, Places{0, gap}}) {
                const Places at{probe.before + shift.before, probe.after + shift.after};
                if (at.before < sizes_.before && at.after < sizes_.after &&
                    (*equal_from_)(at) >= anchor_length) {
                    const std::size_t back =
                        std::min(probe.before - from.before, probe.after - from.after);
                    return {at.before - back, at.after - back};
                }
            }
        }
        return sizes_;
    }

    Places sizes_;
    const EqualFrom* equal_from_;
    std::array<Reach, (max_differences + 1) * (max_differences + 1)> reaches_;
};

} // namespace entangle::server
