#include "addons/mesh/store/nats_bucket.hpp"

namespace entangle::mesh {
namespace {

constexpr std::int64_t nats_patience_ms = 1000;

Error nats_error(natsStatus status, const std::string& what) {
    natsStatus last = NATS_OK;
    const char* details = nats_GetLastError(&last);
    const Cause cause = status == NATS_CONNECTION_AUTH_FAILED ? Cause::refused
                        : status == NATS_SSL_ERROR            ? Cause::bad_certificate
                        : status == NATS_INVALID_ARG          ? Cause::invalid_argument
                                                              : Cause::unreachable;
    return {cause, what + ": " + natsStatus_GetText(status) +
                       (last == status && details != nullptr ? std::string{" "} + details : "")};
}

natsStatus configure(natsOptions* options, const NatsSettings& settings) {
    std::vector<const char*> urls;
    urls.reserve(settings.urls.size());
    for (const std::string& url : settings.urls) {
        urls.push_back(url.c_str());
    }
    natsStatus status = natsOptions_SetServers(options, urls.data(), static_cast<int>(urls.size()));
    const auto set = [&](bool is_wanted, auto setter, const auto&... values) {
        status = status == NATS_OK && is_wanted ? setter(options, values...) : status;
    };
    set(true, natsOptions_SetAllowReconnect, false);
    set(true, natsOptions_SetTimeout, nats_patience_ms);
    set(true, natsOptions_SetWriteDeadline, nats_patience_ms);
    // Otherwise each request waits a millisecond for others.
    set(true, natsOptions_SetSendAsap, true);
    set(!settings.user.empty(), natsOptions_SetUserInfo, settings.user.c_str(),
        settings.password.c_str());
    set(!settings.token.empty(), natsOptions_SetToken, settings.token.c_str());
    set(!settings.credentials_file.empty(), natsOptions_SetUserCredentialsFromFiles,
        settings.credentials_file.string().c_str(), nullptr);
    // The client would otherwise talk plainly to a server that offers no TLS, whatever the URL
    // says.
    const bool names_tls = std::ranges::any_of(
        settings.urls, [](const std::string& url) { return url.starts_with("tls://"); });
    set(names_tls || !settings.ca_file.empty() || !settings.certificate_file.empty(),
        natsOptions_SetSecure, true);
    set(!settings.ca_file.empty(), natsOptions_LoadCATrustedCertificates,
        settings.ca_file.string().c_str());
    set(!settings.certificate_file.empty(), natsOptions_LoadCertificatesChain,
        settings.certificate_file.string().c_str(), settings.key_file.string().c_str());
    return status;
}

} // namespace

Result<> NatsBucket::connect(const NatsSettings& settings) {
    if (settings.urls.empty()) {
        return Error{Cause::invalid_argument, "NatsSettings::urls is empty"};
    }
    natsOptions* options = nullptr;
    natsStatus status = natsOptions_Create(&options);
    const Owned<natsOptions, natsOptions_Destroy> owned{options};
    status = status == NATS_OK ? configure(options, settings) : status;
    if (status != NATS_OK) {
        return nats_error(status, "NatsSettings cannot be used");
    }
    natsConnection* connection = nullptr;
    status = natsConnection_Connect(&connection, options);
    connection_.reset(connection);

    jsOptions waiting;
    jsOptions_Init(&waiting);
    waiting.Wait = nats_patience_ms;
    jsCtx* context = nullptr;
    status = status == NATS_OK ? natsConnection_JetStream(&context, connection, &waiting) : status;
    context_.reset(context);
    return status == NATS_OK ? Result<>{} : nats_error(status, "cannot connect to NATS");
}

Result<NatsBucket> NatsBucket::open(const NatsSettings& settings) {
    NatsBucket bucket;
    if (Result<> connected = bucket.connect(settings); !connected) {
        return connected.error();
    }
    kvStore* store = nullptr;
    natsStatus status = js_KeyValue(&store, bucket.context_.get(), settings.bucket.c_str());
    if (status == NATS_NOT_FOUND) {
        kvConfig config;
        kvConfig_Init(&config);
        config.Bucket = settings.bucket.c_str();
        config.History = 1;
        config.Replicas = settings.replicas;
        status = js_CreateKeyValue(&store, bucket.context_.get(), &config);
        // Another server may have been making it at the same time.
        if (status != NATS_OK &&
            js_KeyValue(&store, bucket.context_.get(), settings.bucket.c_str()) == NATS_OK) {
            status = NATS_OK;
        }
    }
    bucket.store_.reset(store);
    if (status != NATS_OK) {
        return nats_error(status, "cannot open the bucket '" + settings.bucket + "' in JetStream");
    }
    return bucket;
}

Store::Entry NatsBucket::take(kvEntry* entry) {
    const Owned<kvEntry, kvEntry_Destroy> owned{entry};
    const auto* value = static_cast<const std::byte*>(kvEntry_Value(entry));
    return {kvEntry_Key(entry), Buffer(value, value + std::max(kvEntry_ValueLen(entry), 0)),
            kvEntry_Revision(entry)};
}

Result<Store::Entry> NatsBucket::get(const std::string& key) {
    kvEntry* entry = nullptr;
    const natsStatus status = kvStore_Get(&entry, store_.get(), key.c_str());
    if (status != NATS_OK && status != NATS_NOT_FOUND) {
        return nats_error(status, "cannot read " + key + " from NATS");
    }
    return status == NATS_OK ? take(entry) : Store::Entry{};
}

Store::Reply NatsBucket::write(const Store::Write& write) {
    using Status = Store::Reply::Status;
    const auto& [key, value, expected] = write;
    const int size = static_cast<int>(value.size());
    std::uint64_t revision = 0;
    const natsStatus status =
        expected
            ? kvStore_Update(&revision, store_.get(), key.c_str(), value.data(), size, *expected)
            : kvStore_Put(&revision, store_.get(), key.c_str(), value.data(), size);
    if (status == NATS_OK) {
        return {.revision = revision};
    }
    // NATS reports a wrong revision as it does any other error, so only a read can tell.
    const Error error = nats_error(status, "cannot write " + key + " to NATS");
    Result<Store::Entry> held = expected && status == NATS_ERR ? get(key) : error;
    // A node that lags may answer a read. An old revision counts only if it lasts: NATS has lost a
    // write.
    for (int tries = 0; tries < 20 && held && held->revision < expected; ++tries) {
        nats_Sleep(50);
        held = get(key);
    }
    if (!held || held->revision == expected) {
        return {Status::unavailable, error.message};
    }
    return held->revision != 0 && held->value == value ? Store::Reply{.revision = held->revision}
                                                       : Store::Reply{Status::conflict};
}

Store::Reply NatsBucket::serve(const Store::Request& request) {
    std::vector<Buffer> values;
    for (const std::string& key : request.reads) {
        Result<Store::Entry> entry = get(key);
        if (!entry) {
            return {Store::Reply::Status::unavailable, entry.error().message};
        }
        values.push_back(std::move(entry->value));
    }
    Store::Reply reply;
    for (const Store::Write& each : request.writes) {
        reply = reply.status == Store::Reply::Status::done ? write(each) : reply;
    }
    reply.values = std::move(values);
    return reply;
}

Result<> NatsBucket::start_watch() {
    const std::string keys = std::string{Store::watched_prefix} + ">";
    kvWatcher* watcher = nullptr;
    const natsStatus status = kvStore_Watch(&watcher, store_.get(), keys.c_str(), nullptr);
    watcher_.reset(watcher);
    return status == NATS_OK ? Result<>{} : nats_error(status, "cannot watch NATS");
}

Result<NatsBucket::News> NatsBucket::next(std::chrono::milliseconds patience) {
    kvEntry* entry = nullptr;
    const natsStatus status = kvWatcher_Next(&entry, watcher_.get(), patience.count());
    if (status == NATS_OK) {
        return entry != nullptr ? News{take(entry)} : News{.is_caught_up = true};
    }
    return status == NATS_TIMEOUT ? Result<News>{News{}} : nats_error(status, "cannot watch NATS");
}

} // namespace entangle::mesh
