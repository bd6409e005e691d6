#include "schema/value/value_decoder.hpp"

namespace entangle::schema {

class ValueDecoder::Entries final : public detail::EntrySource {
public:
    Entries(ValueDecoder& decoder, const Node& node, wire::BitReader& in)
        : decoder_{&decoder}, node_{&node}, in_{&in} {}

    bool read_key(void* key) override {
        decoder_->get(node_->key(), *in_, static_cast<std::byte*>(key));
        if (node_->key().kind != Node::Kind::reference) {
            return true;
        }
        decoder_->destinations_.back() = nullptr;
        return *static_cast<entt::entity*>(key) != entt::null;
    }

    void read_value(void* value) override {
        if (const Node* mapped = node_->mapped()) {
            decoder_->get(*mapped, *in_, static_cast<std::byte*>(value));
        }
    }

private:
    ValueDecoder* decoder_;
    const Node* node_;
    wire::BitReader* in_;
};

void ValueDecoder::get(const Node& node, wire::BitReader& in, std::byte* enclosing) {
    std::byte* object = enclosing == nullptr ? nullptr : enclosing + node.offset;
    switch (node.kind) {
    case Node::Kind::scalar:
        get_scalar(node, in, object);
        break;
    case Node::Kind::reference:
        if (const std::size_t index = destinations_.size();
            destinations_.emplace_back(reinterpret_cast<entt::entity*>(object)) != nullptr) {
            *destinations_.back() = index < entities_.size() ? entities_[index] : entt::null;
        }
        break;
    case Node::Kind::text:
        if (const std::size_t length = get_byte_count(in, node); object == nullptr) {
            in.skip(length * 8);
        } else {
            std::string& text = *reinterpret_cast<std::string*>(object);
            text.resize(length);
            in.get_bytes(std::as_writable_bytes(std::span{text}));
        }
        break;
    case Node::Kind::group:
        for (const Node& child : node.children) {
            get(child, in, object);
        }
        break;
    case Node::Kind::custom:
        get_custom(node, in, object);
        break;
    case Node::Kind::variant: {
        const std::size_t index = get_alternative(in, node);
        get(node.children[index], in,
            object == nullptr ? nullptr
                              : static_cast<std::byte*>(node.container->resize(object, index)));
        break;
    }
    default:
        get_sequence(node, in, object);
    }
}

void ValueDecoder::get_scalar(const Node& node, wire::BitReader& in, std::byte* object) const {
    const unsigned parts = full_parts(node.scalar, fidelity_);
    for (unsigned part = 0; part < parts; ++part) {
        const auto value = std::bit_cast<double>(wire::get_wide(in, 64));
        if (object != nullptr) {
            node.scalar.store_real(object, value, part);
        }
    }
    if (parts == 0) {
        if (const ScalarLanes lanes = get_lanes(in, node); object != nullptr) {
            node.scalar.dequantise(lanes.data(), object);
        }
    }
}

void ValueDecoder::get_sequence(const Node& node, wire::BitReader& in, std::byte* object) {
    const std::size_t size = get_size(in, node);
    if (object != nullptr && node.is_keyed()) {
        Entries entries{*this, node, in};
        node.keyed->assign(object, size, entries);
        return;
    }
    if (object != nullptr && node.container != nullptr) {
        object = static_cast<std::byte*>(node.container->resize(object, size));
    }
    if (object != nullptr && node.has_verbatim_elements()) {
        in.get_bytes({object, size * node.stride});
        return;
    }
    for (std::size_t index = 0; index < size; ++index) {
        get(node.children[0], in, object == nullptr ? nullptr : object + index * node.stride);
    }
}

void ValueDecoder::get_custom(const Node& node, wire::BitReader& in, std::byte* object) {
    const bool present = in.flag();
    custom_.resize(get_length(in, node.count));
    in.get_bytes(custom_);
    if (present && node.serializer && object != nullptr) {
        node.serializer->read(object, custom_);
    }
}

} // namespace entangle::schema
