#include "world/changes/heap_shadow.hpp"

namespace entangle::world {
namespace {

using schema::Node;

const std::byte* as_bytes(const void* pointer) {
    return static_cast<const std::byte*>(pointer);
}

template <typename Visit>
void each_owned(const Node& node, const std::byte* enclosing, Visit& visit);

template <typename Visit>
void each_owned_by_entries(const Node& node, const std::byte* object, Visit& visit) {
    const bool nests = node.children[0].owns_memory();
    const auto entry = [&](const void* key, const void* value) {
        const std::byte* end = value != nullptr ? as_bytes(value) + node.keyed->value_bytes
                                                : as_bytes(key) + node.keyed->key_bytes;
        visit(Bytes{as_bytes(key), end}, true);
        if (nests) {
            each_owned(node.key(), as_bytes(key), visit);
        }
        if (nests && value != nullptr) {
            each_owned(*node.mapped(), as_bytes(value), visit);
        }
    };
    node.keyed->each(object, std::ref(entry));
}

/// Calls `visit(bytes, is_parent)` for the memory that a value owns, as far as it is sent.
template <typename Visit>
void each_owned(const Node& node, const std::byte* enclosing, Visit& visit) {
    const std::byte* object = enclosing + node.offset;
    if (!node.owns_memory()) {
        return;
    }
    if (node.kind == Node::Kind::text) {
        // A short string lies inside its own object.
        const Bytes text = wire::bytes_of(*reinterpret_cast<const std::string*>(object));
        if (!text.empty() && (std::less{}(text.data(), object) ||
                              !std::less{}(text.data(), object + sizeof(std::string)))) {
            visit(text.first(std::min(text.size(), node.count + 1)), false);
        }
    } else if (node.kind == Node::Kind::group) {
        for (const Node& child : node.children) {
            each_owned(child, object, visit);
        }
    } else if (node.kind == Node::Kind::variant) {
        each_owned(node.children[node.container->size(object)],
                   as_bytes(node.container->data(object)), visit);
    } else if (node.is_keyed()) {
        each_owned_by_entries(node, object, visit);
    } else {
        const bool is_array = node.kind == Node::Kind::array;
        const bool nests = node.children[0].owns_memory();
        const std::size_t size =
            is_array ? node.count : std::min(node.container->size(object), node.count);
        object = is_array || size == 0 ? object : as_bytes(node.container->data(object));
        if (node.kind == Node::Kind::list && size > 0) {
            visit(Bytes{object, size * node.stride}, nests);
        }
        for (std::size_t index = 0; nests && index < size; ++index) {
            each_owned(node.children[0], object + index * node.stride, visit);
        }
    }
}

/// Most spans are a few words, for which a call to `memcmp` costs more than the comparison.
ENTANGLE_INLINE bool are_equal(const std::byte* one, const std::byte* other, std::size_t size) {
    const auto differing = [&]<typename Word>(Word /*kind*/, std::size_t at) {
        return wire::load_unaligned<Word>(one + at) ^ wire::load_unaligned<Word>(other + at);
    };
    if (size >= 4 && size <= 8) {
        return (differing(std::uint32_t{}, 0) | differing(std::uint32_t{}, size - 4)) == 0;
    }
    if (size > 8 && size <= 32) {
        const std::size_t last = size - 8;
        constexpr std::uint64_t word = 0;
        return (differing(word, 0) | differing(word, std::min<std::size_t>(8, last)) |
                differing(word, std::min<std::size_t>(16, last)) | differing(word, last)) == 0;
    }
    return std::memcmp(one, other, size) == 0;
}

} // namespace

std::uint64_t HeapShadow::take_changes(const Objects& objects, std::uint64_t changed,
                                       std::uint64_t passed) {
    const std::uint64_t unsafe = changed | passed | ~objects.live;
    const std::uint64_t found = objects.type->has_keys()
                                    ? walk_and_compare(objects, unsafe, changed)
                                    : compare_in_place(unsafe, changed);
    if (changed != 0) {
        copy(objects, changed);
    }
    return found;
}

std::uint64_t HeapShadow::compare_in_place(std::uint64_t unsafe, std::uint64_t& stale) {
    std::uint64_t found = 0;
    for (std::byte* kept = bytes_.data(); const Span span : spans_) {
        const std::uint64_t bit = std::uint64_t{1} << span.object;
        if ((unsafe & bit) == 0 && !span.is_dead && !are_equal(span.at, kept, span.size))
            [[unlikely]] {
            found |= bit;
            unsafe |= span.is_parent ? bit : 0;
            stale |= span.is_parent ? bit : 0;
            std::memcpy(kept, span.at, span.size);
        }
        kept += span.size;
    }
    return found;
}

std::uint64_t HeapShadow::walk_and_compare(const Objects& objects, std::uint64_t unsafe,
                                           std::uint64_t& stale) const {
    std::uint64_t found = 0;
    std::span<const Span> rest = spans_;
    const std::byte* kept = bytes_.data();
    const auto pass = [&] { kept += std::exchange(rest, rest.subspan(1)).front().size; };
    const auto walk = [&](std::size_t object) {
        const auto has_next = [&] {
            return !rest.empty() && rest[0].object == object && !rest[0].is_dead;
        };
        bool is_same = true;
        const auto compare = [&](Bytes live, bool /*is_parent*/) {
            is_same = is_same && has_next() && rest[0].size == live.size() &&
                      are_equal(live.data(), kept, live.size());
            if (is_same) {
                pass();
            }
        };
        each_owned(*objects.type, objects.first + object * objects.size, compare);
        found |= is_same && !has_next() ? 0 : std::uint64_t{1} << object;
        unsafe |= std::uint64_t{1} << object;
    };
    while (!rest.empty()) {
        rest[0].is_dead || (unsafe >> rest[0].object & 1U) != 0 ? pass() : walk(rest[0].object);
    }
    // These owned nothing.
    while (~unsafe != 0) {
        walk(static_cast<std::size_t>(std::countr_zero(~unsafe)));
    }
    stale |= found;
    return found;
}

/// New copies go at the end, so that the others need not move until half of all is dead.
void HeapShadow::copy(const Objects& objects, std::uint64_t stale) {
    std::size_t dead_spans = 0;
    for (Span& span : spans_) {
        if (((stale | ~objects.live) >> span.object & 1U) != 0 &&
            !std::exchange(span.is_dead, true)) {
            dead_bytes_ += span.size;
        }
        dead_spans += span.is_dead ? 1 : 0;
    }
    if (dead_bytes_ > size() || 2 * dead_spans > spans_.size()) {
        std::size_t end = 0;
        for (std::size_t from = 0; const Span span : spans_) {
            if (!span.is_dead && end != from) {
                std::memmove(&bytes_[end], &bytes_[from], span.size);
            }
            end += span.is_dead ? 0 : span.size;
            from += span.size;
        }
        bytes_.resize(end);
        std::erase_if(spans_, [](Span span) { return span.is_dead; });
        dead_bytes_ = 0;
    }
    for (std::uint64_t left = stale & objects.live; left != 0; left &= left - 1) {
        const auto object = static_cast<std::uint8_t>(std::countr_zero(left));
        const auto keep = [&](Bytes live, bool is_parent) {
            spans_.push_back(
                {live.data(), static_cast<std::uint32_t>(live.size()), object, is_parent});
            bytes_.insert(bytes_.end(), live.begin(), live.end());
        };
        each_owned(*objects.type, objects.first + object * objects.size, keep);
    }
}

} // namespace entangle::world
