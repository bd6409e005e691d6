#pragma once

#include "mesh/host.hpp"

namespace sim::mesh {

/// Starts the servers of a run, and does them harm: at random, and in ambush at each step of a
/// hand-off.
class Cluster {
public:
    Cluster(Ledger& ledger, MeshHarness& harness, bool trace);

    /// After each tick under faults.
    void disturb();
    /// After every tick: ends the faults whose time is up, and restarts the servers that have gone.
    void mend();
    void heal();

private:
    using Node = MeshHarness::Node;

    enum class Stage : std::uint8_t {
        sent,
        committed,
        taken,
        accepted,
        client_sent,
        client_taken,
        recovered
    };

    /// What a server's status said after the last tick.
    struct Watch {
        MeshStatus status;
        bool has_sent = false;
        bool has_taken = false;
    };

    void start(const std::string& name);
    void note_authorities(const Node& node, Step& step);
    [[nodiscard]] bool has_reached(Node& node, Stage stage);
    void harm(Node& node);
    void stop(Node& node);
    /// Calls `undo` after a while, if that run of the server is still there.
    void until_later(Node& node, std::function<void(Node&)> undo);
    [[nodiscard]] Duration a_while();
    void say(const Node& node, std::string_view what);

    Ledger* ledger_;
    MeshHarness* harness_;
    bool trace_;
    Random random_{ledger_->plan.seed ^ 0xC1057E4};
    std::map<const Node*, Watch> watches_;
    std::optional<Stage> ambush_;
    std::multimap<Time, std::pair<Node*, std::function<void(Node&)>>> undos_;
    std::multimap<Time, std::string> starts_;
    int names_ = 0;
    /// By entity: when it was last stepped, and by whom.
    std::map<NetId, std::pair<Time, const Node*>> stepped_;
};

} // namespace sim::mesh
