#pragma once

#include "schema/value/value_checker.hpp"
#include "schema/value/value_decoder.hpp"
#include "schema/value/value_encoder.hpp"

namespace entangle::schema {

/// Encodes, checks and decodes values, all at one fidelity.
class Codec : public ValueEncoder, public ValueChecker, public ValueDecoder {
public:
    explicit Codec(Fidelity fidelity = Fidelity::wire)
        : ValueEncoder{fidelity}, ValueChecker{fidelity}, ValueDecoder{fidelity} {}
};

} // namespace entangle::schema
