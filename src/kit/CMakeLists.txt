find_package(Bullet REQUIRED MODULE)

entangle_library(kit bullet_engine.cpp controller.cpp physics.cpp shapes.cpp types.cpp)
target_include_directories(entangle_kit SYSTEM PRIVATE ${BULLET_INCLUDE_DIRS})
target_link_libraries(entangle_kit PUBLIC entangle::core PRIVATE
    ${BULLET_DYNAMICS_LIBRARY} ${BULLET_COLLISION_LIBRARY} ${BULLET_MATH_LIBRARY})
