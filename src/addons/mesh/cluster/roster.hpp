#pragma once

#include "addons/mesh/signer.hpp"
#include "world/warnings.hpp"

namespace entangle::mesh {

/// What this server has heard from the store: the world's record, and every run's head.
class Roster {
public:
    struct Member {
        Head head;
        std::uint64_t revision = 0;
        /// When this revision was first seen.
        Time seen{};
    };

    Roster(const Signer& signer, world::Warnings& warnings)
        : signer_{&signer}, warnings_{&warnings} {}

    void take(const Store::Entry& entry, Time now);

    /// Its revision is 0 while there is none.
    [[nodiscard]] const Result<WorldRecord>& world() const { return world_; }
    [[nodiscard]] std::uint64_t world_revision() const { return world_revision_; }

    [[nodiscard]] const std::map<RunId, Member>& members() const { return members_; }
    [[nodiscard]] const Member* find(RunId run) const;
    [[nodiscard]] bool is_erased(RunId run) const { return erased_.contains(run); }
    /// Whether the run is known to have ended.
    [[nodiscard]] bool is_over(RunId run) const;
    /// Whether the run is taking entities, and its last checkpoint is newer than `since`.
    [[nodiscard]] bool is_open(RunId run, Time since) const;

    [[nodiscard]] RunId self() const { return self_; }
    void set_self(RunId run) { self_ = run; }
    /// The dead runs whose place this one has taken, also before its head says so.
    [[nodiscard]] const std::set<RunId>& absorbed() const { return absorbed_; }
    void set_absorbed(RunId run, bool is_absorbed);
    [[nodiscard]] bool is_here(RunId run) const { return run == self_ || absorbed_.contains(run); }
    /// The run that has taken this one's place, or else the run itself.
    [[nodiscard]] RunId successor(RunId run) const;

    /// These rise when a run comes, ends or takes another's place; the second also when a cell
    /// changes hands or watchers.
    [[nodiscard]] std::uint64_t membership_changes() const { return membership_changes_; }
    [[nodiscard]] std::uint64_t layout_changes() const { return layout_changes_; }

private:
    void take_head(RunId run, const Store::Entry& entry, Time now);
    void membership_changed();

    const Signer* signer_;
    world::Warnings* warnings_;
    Result<WorldRecord> world_ = Error{};
    std::uint64_t world_revision_ = 0;
    std::map<RunId, Member> members_;
    std::set<RunId> erased_;
    RunId self_{};
    std::set<RunId> absorbed_;
    std::map<RunId, RunId> successors_;
    std::uint64_t membership_changes_ = 0;
    std::uint64_t layout_changes_ = 0;
};

} // namespace entangle::mesh
