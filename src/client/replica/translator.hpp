#pragma once

#include "client/replica/decoder.hpp"
#include "mapping/adaptation.hpp"

namespace entangle::client {

/// Restates the records of a server of another patch in the client's adapted schema, so that the
/// rest of the client sees only that. It keeps each slot's state in both.
class Translator {
public:
    explicit Translator(mapping::Adaptation& adaptation) : adaptation_{&adaptation} {}

    /// Takes each record that the decoder has committed. Returns nothing for an entity of an
    /// archetype that the client lacks.
    std::optional<Decoder::Record> translate(Decoder& decoder, const Decoder::Record& record,
                                             SnapshotNumber snapshot);

    /// For a change to another server of the same schema.
    void forget_slots() {
        slots_.clear();
        bytes_ = 0;
    }

    /// The slot's newest state in the server's schema, or null.
    [[nodiscard]] const Mirror* find(SlotIndex slot) const {
        const auto found = slots_.find(slot);
        return found != slots_.end() && found->second.layout != nullptr ? &found->second.theirs
                                                                        : nullptr;
    }
    /// Roughly what the slots take in the server's schema, here and in the decoder.
    [[nodiscard]] std::size_t bytes() const { return bytes_; }

    /// Sweeps the layouts of both schemas. `list_used` lists the adapted ones that others hold.
    void sweep_layouts(bool at_once, Decoder& decoder, const auto& list_used) {
        decoder.sweep_layouts(at_once, [&](auto keep) {
            for (const auto& [index, slot] : slots_) {
                keep(slot.theirs.layout);
            }
        });
        const auto list_all = [&](auto keep) {
            list_used(keep);
            for (const auto& [index, slot] : slots_) {
                keep(slot.layout);
            }
        };
        layouts_.sweep(list_all, at_once);
    }
    /// `held` lists the adapted layouts that others hold.
    void validate(const Decoder& decoder, std::vector<const Layout*> held) const;

private:
    using Source = mapping::Adaptation::Source;

    struct Slot {
        Mirror theirs;
        /// Null if the client lacks the archetype.
        const Layout* layout = nullptr;
        std::vector<Lane> lanes;
        /// By the parts of `layout`.
        std::vector<const Source*> sources;
        std::size_t bytes = 0;
    };

    void reshape(Slot& slot, const Layout& theirs, bool owned);
    /// Stores the record's state, and notes in `changed_` which of the server's parts it changes.
    void take_state(Slot& slot, const Decoder& decoder, const Decoder::Record& record);
    /// Sets the part's lanes in `row`, and leaves its parcels in `parcels_`.
    void translate_part(const Slot& slot, std::size_t place, const Lane* their_row, Lane* row);
    static void translate_refinement(const Slot& slot, std::size_t place, const Lane* their_row,
                                     Lane* row);

    mapping::Adaptation* adaptation_;
    schema::Layouts layouts_{*adaptation_->adapted()};
    entt::dense_map<SlotIndex, Slot> slots_;
    std::size_t bytes_ = 0;

    schema::Selection selection_;
    /// By the server's component index.
    std::vector<bool> changed_ = std::vector<bool>(adaptation_->server().components.size());
    std::vector<Lane> late_row_;
    std::vector<schema::Value> parcels_;
    schema::Value joined_;
    schema::Value converted_;
};

} // namespace entangle::client
