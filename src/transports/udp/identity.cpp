#include "transports/udp/identity.hpp"

#include "base/path_text.hpp"
#include "transports/udp/trial.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include <thread>

namespace entangle::udp {
namespace {

namespace fs = std::filesystem;
using base::path_text;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;
using File = Owned<BIO, BIO_free>;

/// Refuses encrypted keys. OpenSSL would otherwise ask for a password on the terminal.
int no_password(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*user*/) {
    return -1;
}

std::optional<Digest> fingerprint_of(const X509* certificate) {
    unsigned char* encoded = nullptr;
    const int size = i2d_X509_PUBKEY(X509_get_X509_PUBKEY(certificate), &encoded);
    Digest digest;
    const bool made =
        size > 0 && EVP_Digest(encoded, static_cast<std::size_t>(size), as_writable_uchars(digest),
                               nullptr, EVP_sha256(), nullptr) == 1;
    OPENSSL_free(encoded);
    if (!made) {
        return std::nullopt;
    }
    return digest;
}

std::string in_quotes(const fs::path& path) {
    return '\'' + path_text(path) + '\'';
}

/// The name of the key's curve, or else of its algorithm.
std::string kind_of(const EVP_PKEY* key) {
    std::array<char, 64> curve{};
    return EVP_PKEY_get_group_name(key, curve.data(), curve.size(), nullptr) == 1
               ? curve.data()
               : EVP_PKEY_get0_type_name(key);
}

/// Gives a file its final name, unless another server has just created a file of that name.
void publish(const fs::path& temporary, const fs::path& path) {
    std::error_code error;
    fs::create_hard_link(temporary, path, error);
    // Some file systems have no hard links.
    if (error && error != std::errc::file_exists) {
        fs::rename(temporary, path);
    }
}

/// Writes inside a private folder first, so that the key is never seen by another user, nor half
/// written.
Result<> save_key(const EVP_PKEY* key, const fs::path& path) {
    std::array<std::byte, 8> suffix{};
    if (auto filled = fill_random(suffix); !filled) {
        return filled;
    }
    const fs::path folder = fs::path{path} += "." + to_hex(suffix);
    const fs::path temporary = folder / "key";
    const std::string failure = "cannot create the key file " + in_quotes(path);
    Result<> result;
    try {
        fs::create_directory(folder);
        fs::permissions(folder, fs::perms::owner_all);
        if (File file{BIO_new_file(path_text(temporary).c_str(), "wx")};
            !file ||
            !PEM_write_bio_PrivateKey(file.get(), key, nullptr, nullptr, 0, nullptr, nullptr) ||
            BIO_flush(file.get()) != 1) {
            result = openssl_error(Cause::io_failure, failure);
        }
        // The file is closed by now, as Windows needs for a rename.
        if (result) {
            fs::permissions(temporary, fs::perms::owner_read | fs::perms::owner_write);
            publish(temporary, path);
        }
    } catch (const fs::filesystem_error& error) {
        result = Error{Cause::io_failure, failure + ": " + error.code().message()};
    }
    std::error_code ignored;
    fs::remove_all(folder, ignored);
    return result;
}

/// Windows refuses to open a file while another server's `save_key` removes its temporary name.
File open_key_file(const fs::path& path) {
    const auto open = [&] { return File{BIO_new_file(path_text(path).c_str(), "r")}; };
    File file = open();
#ifdef _WIN32
    std::error_code ignored;
    for (int tries = 0; !file && tries < 100 && fs::exists(path, ignored); ++tries) {
        std::this_thread::sleep_for(std::chrono::milliseconds{10});
        ERR_clear_error();
        file = open();
    }
#endif
    return file;
}

Result<Key> load_key(const fs::path& path) {
    const File file = open_key_file(path);
    if (!file) {
        return openssl_error(Cause::io_failure, "cannot open the key file " + in_quotes(path));
    }
    Key key{PEM_read_bio_PrivateKey(file.get(), nullptr, no_password, nullptr)};
    if (!key || !(EVP_PKEY_is_a(key.get(), "EC") || EVP_PKEY_is_a(key.get(), "RSA"))) {
        ERR_clear_error();
        return Error{Cause::bad_data,
                     in_quotes(path) + " is not an unencrypted EC or RSA key in PEM"};
    }
    return key;
}

/// Loads the key file, or makes a key and saves it there if a file is named.
Result<Key> obtain_key(const UdpServerSettings& settings) {
    std::error_code ignored;
    if (!settings.certificate_file.empty() || fs::exists(settings.key_file, ignored)) {
        return load_key(settings.key_file);
    }
    Key key{EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256")};
    if (!key) {
        return openssl_error(Cause::io_failure, "cannot make a key");
    }
    if (settings.key_file.empty()) {
        return key;
    }
    const Result<> saved = save_key(key.get(), settings.key_file);
    return saved ? load_key(settings.key_file) : saved.error();
}

/// Only the key matters to a client that checks by fingerprint, so the certificate never expires.
bool use_self_signed(SSL_CTX* context, EVP_PKEY* key) {
    const Owned<X509, X509_free> owned{X509_new()};
    X509* certificate = owned.get();
    const Owned<X509_NAME, X509_NAME_free> name{X509_NAME_new()};
    return certificate && name && X509_set_version(certificate, X509_VERSION_3) &&
           ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1) &&
           ASN1_TIME_set_string_X509(X509_getm_notBefore(certificate), "20000101000000Z") &&
           ASN1_TIME_set_string_X509(X509_getm_notAfter(certificate), "99991231235959Z") &&
           X509_NAME_add_entry_by_txt(name.get(), "CN", MBSTRING_ASC,
                                      reinterpret_cast<const unsigned char*>("entangle"), -1, -1,
                                      0) &&
           X509_set_subject_name(certificate, name.get()) &&
           X509_set_issuer_name(certificate, name.get()) && X509_set_pubkey(certificate, key) &&
           X509_sign(certificate, key, EVP_sha256()) &&
           SSL_CTX_use_certificate(context, certificate);
}

int check_pin(X509_STORE_CTX* store, void* pin) {
    if (fingerprint_of(X509_STORE_CTX_get0_cert(store)) == *static_cast<const Digest*>(pin)) {
        return 1;
    }
    X509_STORE_CTX_set_error(store, X509_V_ERR_APPLICATION_VERIFICATION);
    return 0;
}

Result<> trust_fingerprint(SSL_CTX* context, const std::string& text, Digest& pin) {
    std::size_t size = 0;
    if (!OPENSSL_hexstr2buf_ex(as_writable_uchars(pin), pin.size(), &size, text.c_str(), ':') ||
        size != pin.size()) {
        ERR_clear_error();
        return Error{Cause::invalid_argument, "fingerprint must be 64 hexadecimal digits"};
    }
    SSL_CTX_set_cert_verify_callback(context, check_pin, &pin);
    return {};
}

Result<> trust_authority(SSL_CTX* context, const fs::path& path, const std::string& host) {
    if (!SSL_CTX_load_verify_file(context, path_text(path).c_str())) {
        return openssl_error(Cause::bad_data, "cannot read the authorities in " + in_quotes(path));
    }
    X509_VERIFY_PARAM* checks = SSL_CTX_get0_param(context);
    // Any authority in the file serves, and not only one that signs itself.
    X509_VERIFY_PARAM_set_flags(checks, X509_V_FLAG_PARTIAL_CHAIN);
    if (!X509_VERIFY_PARAM_set1_ip_asc(checks, host.c_str()) &&
        !X509_VERIFY_PARAM_set1_host(checks, host.data(), host.size())) {
        return openssl_error(Cause::invalid_argument, "host cannot be checked in a certificate");
    }
    return {};
}

} // namespace

Result<std::string> install_identity(SSL_CTX* context, const UdpServerSettings& settings) {
    const fs::path& chain = settings.certificate_file;
    if (!chain.empty() && settings.key_file.empty()) {
        return Error{Cause::invalid_argument, "certificate_file needs a key_file"};
    }
    const Result<Key> key = obtain_key(settings);
    if (!key) {
        return key.error();
    }
    SSL_CTX_set_default_passwd_cb(context, no_password);
    if (chain.empty() && !use_self_signed(context, key->get())) {
        return openssl_error(Cause::io_failure, "cannot make a certificate");
    }
    if (!chain.empty() && !SSL_CTX_use_certificate_chain_file(context, path_text(chain).c_str())) {
        return openssl_error(Cause::bad_data, "cannot read the certificate in " + in_quotes(chain));
    }
    const std::optional<Digest> fingerprint = fingerprint_of(SSL_CTX_get0_certificate(context));
    if (!fingerprint || !SSL_CTX_use_PrivateKey(context, key->get()) ||
        !SSL_CTX_check_private_key(context)) {
        return openssl_error(Cause::bad_data, "the key in " + in_quotes(settings.key_file) +
                                                  " does not fit the certificate");
    }
    if (Result<> tried = settings.key_file.empty() ? Result<>{} : try_handshake(context); !tried) {
        return Error{tried.error().cause, "the " + kind_of(key->get()) + " key in " +
                                              in_quotes(settings.key_file) +
                                              " is of no use: " + tried.error().message +
                                              "; use P-256, P-384, P-521 or RSA, with a "
                                              "certificate that allows signatures"};
    }
    return to_hex(*fingerprint);
}

Result<> install_trust(SSL_CTX* context, const UdpClientSettings& settings, bool is_loopback,
                       Digest& pin) {
    const bool by_pin = !settings.fingerprint.empty();
    const bool by_authority = !settings.ca_file.empty();
    const int ways = int{by_pin} + int{by_authority} + int{settings.insecure_skip_verification};
    if (ways > 1 || (ways == 0 && !is_loopback)) {
        return Error{Cause::invalid_argument, "to recognise the server, set one of fingerprint, "
                                              "ca_file and insecure_skip_verification"};
    }
    if (!by_pin && !by_authority) {
        return {};
    }
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
    return by_pin ? trust_fingerprint(context, settings.fingerprint, pin)
                  : trust_authority(context, settings.ca_file, settings.host);
}

} // namespace entangle::udp
