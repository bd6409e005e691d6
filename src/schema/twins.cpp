#include "schema/twins.hpp"

namespace entangle::schema {
namespace {

using detail::TypeDeclaration;

Result<> describe_shared(TypeDeclaration& component, const Draft& draft) {
    const auto input = std::ranges::find_if(draft.types, [&](const TypeDeclaration& each) {
        return each.category == Category::input && each.value->type == component.value->type;
    });
    if (input == draft.types.end()) {
        return invalid("share_input: " + not_registered(component.name, "an input").message);
    }
    const std::uint32_t id = component.id;
    component = *input;
    component.category = Category::component;
    component.id = id;
    component.twin = Twin::shared_input;
    component.behaviour = {.audience = Audience::others};
    // A client repeats the newest input in each tick that it predicts, which no press would bear.
    std::erase_if(component.fields, [](const auto& field) { return field.is_press; });
    return {};
}

TypeDeclaration input_of(TypeDeclaration component) {
    component.category = Category::input;
    component.id = component.twin_id;
    component.behaviour = {};
    component.presented = nullptr;
    component.attachment.reset();
    for (detail::FieldDeclaration& field : component.fields) {
        field.is_position = false;
    }
    return component;
}

} // namespace

Result<> complete_twins(Draft& draft) {
    std::vector<TypeDeclaration> inputs;
    for (TypeDeclaration& type : draft.types) {
        if (type.twin == Twin::shared_input) {
            if (Result<> described = describe_shared(type, draft); !described) {
                return described;
            }
        } else if (type.twin == Twin::written_by_owner) {
            if (const detail::Behaviour& is = type.behaviour;
                is.predicted || is.once || is.singleton || is.audience == Audience::others) {
                return invalid(type.name + " is written by its owner, so it cannot be predicted, "
                                           "sent once, kept from the owner or a singleton");
            }
            inputs.push_back(input_of(type));
        }
    }
    draft.types.insert(draft.types.end(), inputs.begin(), inputs.end());
    return {};
}

bool are_twins(const TypeDeclaration& one, const TypeDeclaration& other) {
    const auto is_pair = [](const TypeDeclaration& component, const TypeDeclaration& input) {
        return component.category == Category::component && input.category == Category::input &&
               component.twin != Twin::none;
    };
    return is_pair(one, other) || is_pair(other, one);
}

} // namespace entangle::schema
