#pragma once

#include "inspector/subject.hpp"

namespace entangle::inspector {

/// Charts one client's view. It goes through the registry over as many updates as that takes, and
/// keeps the nearest entities of each kind: those searched for, those in view, and the others.
class Survey {
public:
    static constexpr std::size_t entities_per_update = 4096;
    static constexpr std::size_t max_found = 200;
    static constexpr std::size_t max_in_view = 1500;
    static constexpr std::size_t max_hidden = 500;

    /// Does a piece, and returns whether the chart is complete.
    bool step(Subject& subject);

    Chart chart;

private:
    /// The entities nearest to an eye.
    class Nearest {
    public:
        explicit Nearest(std::size_t count) : count_{count} {}

        void offer(entt::entity entity, float distance);
        /// Nearest first.
        [[nodiscard]] std::vector<entt::entity> take();

    private:
        void prune();

        std::size_t count_;
        std::optional<float> bound_;
        std::vector<std::pair<float, entt::entity>> entries_;
    };

    enum class Stage : std::uint8_t { view, registry, finish };

    /// Each does a piece, and returns whether that was its last.
    bool read_view(Subject& subject);
    bool read_registry(Subject& subject);
    void find_eyes(Subject& subject);
    void consider(Subject& subject, entt::entity entity);
    void finish(Subject& subject);
    [[nodiscard]] Sighting sight(Subject& subject, entt::entity entity) const;

    Stage stage_ = Stage::view;
    std::size_t next_ = 0;
    /// By the index of an entity.
    std::vector<bool> seen_;
    Nearest found_{max_found};
    Nearest in_view_{max_in_view};
    Nearest hidden_{max_hidden};
};

} // namespace entangle::inspector
