#pragma once

#include "mapping/mapping.hpp"

namespace entangle::mapping {

/// All that a client needs to play on a server of another schema, or to watch a recording of one.
///
/// Three schemas meet here. The server's decodes what arrives. The client's own knows the game's
/// structs. The *adapted* one is the client's own with the server's tick rate and precision, and
/// without what the server lacks; the client runs on that, so that it predicts what the server
/// does.
class Adaptation {
public:
    /// Where one listing of an adapted archetype gets its state.
    struct Source {
        /// Null if the server does not send the component.
        const TypeMapping* component = nullptr;
        /// Whether an entity that comes without the component gets a default one.
        bool has_default = false;
        /// For a refinement: the leaf of the server's refinement that gives each of its own.
        std::vector<std::uint32_t> fine_leaves{};
    };

    struct ArchetypeMapping {
        /// Null if the client lacks the archetype. It then does not get the entities.
        const schema::Archetype* to = nullptr;
        /// By the listings of `to`.
        std::vector<Source> sources{};
        /// What each entity loses that has the server's component, or with none, that any loses.
        std::vector<std::pair<const Type*, LossList::Index>> losses{};
    };

    /// How the two sides are placed in a sentence.
    struct Places {
        std::string server;
        std::string client;
    };

    /// Fails if the schemas are of two games, or the server's is too costly to read values of.
    static Result<std::unique_ptr<Adaptation>> create(std::shared_ptr<const schema::Catalog> server,
                                                      std::shared_ptr<const schema::Catalog> own,
                                                      const Places& places);

    /// Whether the schemas differ in nothing that matters, so that the client needs no adaptation.
    [[nodiscard]] bool is_idle() const;
    [[nodiscard]] const schema::Catalog& server() const { return *server_; }
    [[nodiscard]] const std::shared_ptr<const schema::Catalog>& adapted() const { return adapted_; }

    // From the server's types to the client's.
    [[nodiscard]] const ArchetypeMapping& archetype(const schema::Archetype& theirs) const {
        return archetypes_[theirs.index];
    }
    [[nodiscard]] const TypeMapping& arriving(const Type& message) const {
        return arriving_[message.index];
    }
    [[nodiscard]] Mapping& inbound() { return inbound_; }

    /// From a message or an input of the adapted schema to the server's.
    [[nodiscard]] const TypeMapping& leaving(const Type& own) const {
        return (own.category == schema::Category::input ? inputs_ : leaving_)[own.index];
    }
    [[nodiscard]] Mapping& outbound() { return outbound_; }
    /// Counts what the server will not get of an input. The adapted type would drop that unseen.
    void count_losses(const Type& input, const void* object);

    [[nodiscard]] LossList& losses() { return losses_; }

private:
    Adaptation(std::shared_ptr<const schema::Catalog> server,
               std::shared_ptr<const schema::Catalog> own, const Places& places);

    void rebind_types(schema::Catalog& adapted) const;
    void map_types();
    TypeMapping map_leaving(const Type& own, const std::vector<Type>& candidates);
    void adapt_archetype(schema::Archetype& archetype, const schema::Catalog& adapted);
    void map_archetype(const schema::Archetype& theirs);

    std::shared_ptr<const schema::Catalog> server_;
    std::shared_ptr<const schema::Catalog> own_;
    std::shared_ptr<const schema::Catalog> adapted_;
    LossList losses_;
    Mapping inbound_;
    Mapping outbound_;
    /// By the server's indices.
    std::vector<TypeMapping> components_;
    std::vector<TypeMapping> arriving_;
    std::vector<ArchetypeMapping> archetypes_;
    /// By the client's.
    std::vector<TypeMapping> leaving_;
    std::vector<TypeMapping> inputs_;
    /// From the inputs as the game has registered them.
    std::vector<TypeMapping> given_inputs_;
    schema::ValueEncoder encoder_;
    Value given_;
    Value converted_;
};

} // namespace entangle::mapping
