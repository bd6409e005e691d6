#include "server/history/value_differ.hpp"

namespace entangle::server {
namespace {

using schema::Extent;
using schema::Node;
using schema::Value;

/// Sending this many bits again costs no more than starting another replacement.
constexpr std::size_t max_bridged_bits = 14;
/// A closer look could not save much on a replacement of this many bits.
constexpr std::size_t few_bits = 48;

Extent end_of(const Node& node, const Value& value, Extent start) {
    wire::BitReader in{value.bits.padded_bytes(), start.bits};
    const std::size_t refs = schema::skip_bits(node, in);
    return {in.position(), start.refs + refs};
}

void add(std::vector<Replacement>& replacements, const Replacement& next, std::size_t max_gap) {
    if (next.removed == 0 && next.inserted == 0) {
        return;
    }
    Replacement* last = replacements.empty() ? nullptr : &replacements.back();
    const std::size_t gap = last != nullptr ? next.from - last->from - last->removed : 0;
    if (last == nullptr || gap > max_gap) {
        replacements.push_back(next);
    } else {
        last->removed += gap + next.removed;
        last->inserted += gap + next.inserted;
    }
}

} // namespace

Difference& ValueDiffer::compare(const Node& node, const Value& before, const Value& after) {
    before_ = &before;
    after_ = &after;
    const auto clear = [&] {
        difference_.bits.clear();
        difference_.refs.clear();
    };
    // One changed element, the usual case, is found without parsing either value.
    clear();
    replace({}, {before.size(), after.size()});
    if ((!difference_.bits.empty() && difference_.bits[0].inserted > few_bits) ||
        (!difference_.refs.empty() && difference_.refs[0].inserted > 1)) {
        clear();
        compare(node, {});
    }
    return difference_;
}

void ValueDiffer::replace(Spot start, Spot end) {
    const Extent removed = end.before - start.before;
    const Extent inserted = end.after - start.after;
    const Bytes before = before_->bits.padded_bytes();
    const Bytes after = after_->bits.padded_bytes();
    std::size_t most = std::min(removed.bits, inserted.bits);
    std::size_t head = wire::common_bits(before, start.before.bits, after, start.after.bits, most);
    std::size_t both = head + wire::common_bits_before(before, end.before.bits, after,
                                                       end.after.bits, most - head);
    add(difference_.bits, {start.before.bits + head, removed.bits - both, inserted.bits - both},
        max_bridged_bits);

    const std::span old_refs = std::span{before_->refs}.subspan(start.before.refs, removed.refs);
    const std::span new_refs = std::span{after_->refs}.subspan(start.after.refs, inserted.refs);
    most = std::min(removed.refs, inserted.refs);
    head =
        static_cast<std::size_t>(std::ranges::mismatch(old_refs, new_refs).in1 - old_refs.begin());
    for (both = head; both < most && old_refs[removed.refs - 1 - (both - head)] ==
                                         new_refs[inserted.refs - 1 - (both - head)];) {
        ++both;
    }
    add(difference_.refs, {start.before.refs + head, removed.refs - both, inserted.refs - both}, 0);
}

ValueDiffer::Spot ValueDiffer::compare(const Node& node, Spot start) {
    if (node.kind == Node::Kind::group) {
        for (const Node& child : node.children) {
            start = compare(child, start);
        }
        return start;
    }
    if (node.kind == Node::Kind::variant) {
        wire::BitReader before{before_->bits.padded_bytes(), start.before.bits};
        wire::BitReader after{after_->bits.padded_bytes(), start.after.bits};
        if (const std::size_t index = schema::get_alternative(before, node);
            index == schema::get_alternative(after, node)) {
            return compare(node.children[index], {{before.position(), start.before.refs},
                                                  {after.position(), start.after.refs}});
        }
    } else if (node.kind != Node::Kind::scalar && node.kind != Node::Kind::reference) {
        return compare_sequences(node, start);
    }
    const Spot end{end_of(node, *before_, start.before), end_of(node, *after_, start.after)};
    replace(start, end);
    return end;
}

/// A string or a custom value counts as a sequence of bytes.
ValueDiffer::Elements ValueDiffer::list(const Node& node, const Value& value, Extent start) {
    wire::BitReader in{value.bits.padded_bytes(), start.bits};
    const bool of_bytes = !node.is_sequence();
    const std::size_t size =
        of_bytes ? schema::get_byte_count(in, node) : schema::get_size(in, node);
    const Elements elements{size,
                            {in.position(), start.refs},
                            of_bytes ? Extent{8} : node.children[0].fixed,
                            starts_.size()};
    if (!elements.each) {
        starts_.resize(elements.listed + size + 1, elements.first);
        for (std::size_t refs = start.refs; Extent & next : std::span{starts_}.last(size)) {
            refs += schema::skip_bits(node.children[0], in);
            next = {in.position(), refs};
        }
    }
    return elements;
}

Extent ValueDiffer::start_of(const Elements& elements, std::size_t index) const {
    return elements.each ? elements.first + *elements.each * index
                         : starts_[elements.listed + index];
}

/// Equal bits parse alike, so the elements are equal for as far as their bits and references are.
std::size_t ValueDiffer::count_equal(const Elements& before, const Elements& after,
                                     Places from) const {
    const std::size_t most = std::min(before.size - from.before, after.size - from.after);
    const auto are_equal = [&](std::size_t first, std::size_t end) {
        const Spot at{start_of(before, from.before + first), start_of(after, from.after + first)};
        const Extent size = start_of(before, from.before + end) - at.before;
        return size == start_of(after, from.after + end) - at.after &&
               wire::common_bits(before_->bits.padded_bytes(), at.before.bits,
                                 after_->bits.padded_bytes(), at.after.bits,
                                 size.bits) == size.bits &&
               std::ranges::equal(std::span{before_->refs}.subspan(at.before.refs, size.refs),
                                  std::span{after_->refs}.subspan(at.after.refs, size.refs));
    };
    // Strides double until one fails, and then halve.
    std::size_t count = 0;
    std::size_t stride = 1;
    for (; count + stride <= most && are_equal(count, count + stride); stride *= 2) {
        count += stride;
    }
    for (stride /= 2; stride > 0; stride /= 2) {
        count += count + stride <= most && are_equal(count, count + stride) ? stride : 0;
    }
    return count;
}

ValueDiffer::Spot ValueDiffer::compare_sequences(const Node& node, Spot start) {
    const Elements before = list(node, *before_, start.before);
    const Elements after = list(node, *after_, start.after);
    const auto spot_of = [&](Places at) {
        return Spot{start_of(before, at.before), start_of(after, at.after)};
    };
    replace(start, spot_of({}));

    const std::size_t first_run = runs_.size();
    const Places sizes{before.size, after.size};
    if (std::min(before.size, after.size) > 0 && std::max(before.size, after.size) > 1) {
        const auto equal_from = [&](Places from) { return count_equal(before, after, from); };
        Alignment{sizes, equal_from}.find(runs_);
    }
    runs_.push_back({sizes});
    Places at;
    for (std::size_t index = first_run, end = runs_.size(); index < end; ++index) {
        const EqualRun run = runs_[index];
        // Elements that stand where others stood are taken for those, changed.
        for (; node.is_sequence() && at.before < run.start.before && at.after < run.start.after;
             at = {at.before + 1, at.after + 1}) {
            compare(node.children[0], spot_of(at));
        }
        replace(spot_of(at), spot_of(run.start));
        at = {run.start.before + run.length, run.start.after + run.length};
    }
    const Spot end = spot_of(sizes);
    runs_.resize(first_run);
    starts_.resize(before.listed);
    return end;
}

} // namespace entangle::server
