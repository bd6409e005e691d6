#include "schema/value.hpp"

namespace entangle::schema {
namespace {

class TextWriter {
public:
    explicit TextWriter(const Value& value) : in_{value.bits.bytes()}, refs_{value.refs} {}

    void write(const Node& node) {
        switch (node.kind) {
        case Node::Kind::scalar:
            write_scalar(node.scalar);
            break;
        case Node::Kind::reference:
            write_reference();
            break;
        case Node::Kind::text:
            write_string(get_length(in_, node.count));
            break;
        case Node::Kind::custom: {
            in_.skip(1);
            const std::size_t length = get_length(in_, node.count);
            in_.skip(length * 8);
            text += std::to_string(length) + " bytes";
            break;
        }
        default:
            write_members(node);
        }
    }

    std::string text;

private:
    void write_scalar(const wire::Scalar& scalar) {
        std::array<wire::Lane, wire::Scalar::max_lanes> lanes{};
        for (unsigned lane = 0; lane < scalar.lane_count(); ++lane) {
            lanes[lane] = wire::get_lane(in_, scalar.lane_format(lane));
        }
        text += scalar.to_text(lanes.data());
    }

    void write_reference() {
        const NetRef ref = refs_.empty() ? NetRef{} : refs_.front();
        refs_ = refs_.subspan(refs_.empty() ? 0 : 1);
        text += ref ? std::to_string(to_number(ref.id)) + "/" + std::to_string(to_number(ref.epoch))
                    : "null";
    }

    void write_string(std::size_t length) {
        text += '"';
        for (; length > 0; --length) {
            text += static_cast<char>(in_.get(8));
        }
        text += '"';
    }

    void write_members(const Node& node) {
        const bool is_group = node.kind == Node::Kind::group;
        std::size_t count = is_group ? node.children.size() : node.count;
        count = is_group || node.kind == Node::Kind::array ? count : get_length(in_, node.count);
        text += is_group ? '{' : '[';
        for (std::size_t index = 0; index < count; ++index) {
            text += index > 0 ? ", " : "";
            write(node.children[is_group ? index : 0]);
        }
        text += is_group ? '}' : ']';
    }

    wire::BitReader in_;
    std::span<const NetRef> refs_;
};

} // namespace

std::string to_text(const Node& node, const Value& value) {
    TextWriter writer{value};
    writer.write(node);
    return std::move(writer.text);
}

} // namespace entangle::schema
