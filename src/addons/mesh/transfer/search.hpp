#pragma once

#include "addons/mesh/links/links.hpp"

namespace entangle::mesh {

/// Asks all servers which of them has an entity that this one knows nothing of.
class Search {
public:
    /// Blank while answers are missing.
    struct Outcome {
        /// A server that has the entity, has seen it end, or knows where it went.
        RunId holder{};
        /// Every server has denied it. One that has handed an entity off remembers that for far
        /// longer than a search takes, so none slips between two answers.
        bool is_nowhere = false;
    };

    Search(const Context& context, Links& links) : context_{context}, links_{&links} {}

    /// Call it again until there is an outcome.
    Outcome ask(NetRef target) {
        constexpr Duration patience = std::chrono::milliseconds{500};
        const Roster& roster = context_.roster;
        Inquiry& inquiry = inquiries_[target];
        inquiry.is_wanted = true;
        if (inquiry.number == 0 || inquiry.membership != roster.membership_changes() ||
            context_.now - inquiry.since > patience) {
            inquiry = {++last_number_, roster.membership_changes(), context_.now};
            // A dead server that none has replaced cannot answer, and so is waited for.
            for (const auto& [run, member] : roster.members()) {
                if (run != context_.self() && roster.successor(run) == run) {
                    inquiry.silent.insert(run);
                    links_->send(run, Query{target, inquiry.number});
                }
            }
        }
        const RunId holder = std::exchange(inquiry.holder, RunId::none);
        inquiry.number = holder != RunId::none ? 0 : inquiry.number;
        return {holder, holder == RunId::none && inquiry.silent.empty()};
    }

    void take(RunId from, const Answer& answer) {
        const auto found = inquiries_.find(answer.query.target);
        if (found == inquiries_.end() || found->second.number != answer.query.number) {
            return;
        }
        Inquiry& inquiry = found->second;
        inquiry.silent.erase(from);
        if (answer.standing > inquiry.best) {
            inquiry.best = answer.standing;
            inquiry.holder = from;
        }
    }

    /// Ends the searches that have not been asked for since the last call.
    void forget_unasked() {
        for (auto entry = inquiries_.begin(); entry != inquiries_.end();) {
            entry = std::exchange(entry->second.is_wanted, false) ? std::next(entry)
                                                                  : inquiries_.erase(entry);
        }
    }

private:
    struct Inquiry {
        std::uint64_t number = 0;
        /// The answers count only while this is the roster's.
        std::uint64_t membership = 0;
        Time since{};
        std::set<RunId> silent{};
        Standing best{};
        RunId holder{};
        bool is_wanted = true;
    };

    Context context_;
    Links* links_;
    std::map<NetRef, Inquiry> inquiries_;
    std::uint64_t last_number_ = 0;
};

} // namespace entangle::mesh
