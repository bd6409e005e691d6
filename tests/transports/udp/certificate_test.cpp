#include "transports/udp/client.hpp"
#include "transports/udp/crypto.hpp"
#include "transports/udp/loopback.hpp"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <filesystem>
#include <fstream>
#include <future>

namespace entangle::test {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

class UdpCertificate : public Loopback {
protected:
    UdpCertificate() {
        std::array<std::byte, 8> name{};
        EXPECT_TRUE(udp::fill_random(name));
        folder = fs::temp_directory_path() / ("entangle-" + udp::to_hex(name));
        fs::create_directory(folder);
    }
    ~UdpCertificate() override { fs::remove_all(folder); }

    [[nodiscard]] std::string path(const std::string& name) const {
        return (folder / name).string();
    }

    using Key = udp::Owned<EVP_PKEY, EVP_PKEY_free>;
    using Certificate = udp::Owned<X509, X509_free>;

    struct Credentials {
        Key key;
        Certificate certificate;
    };

    struct Terms {
        long seconds_left = 3600;
        const char* curve = "P-384";
        /// Without one, the certificate is its own authority.
        const Credentials* issuer = nullptr;
        bool may_issue = false;
    };

    /// Writes NAME.key and NAME.pem, a certificate for `host`.
    Credentials certify(const std::string& name, const char* host, const Terms& terms) const {
        Credentials made{Key{EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", terms.curve)},
                         Certificate{X509_new()}};
        X509* certificate = made.certificate.get();
        const Credentials& issuer = terms.issuer != nullptr ? *terms.issuer : made;
        const udp::Owned<X509_NAME, X509_NAME_free> subject{X509_NAME_new()};
        X509_NAME_add_entry_by_txt(subject.get(), "CN", MBSTRING_ASC,
                                   reinterpret_cast<const unsigned char*>(host), -1, -1, 0);
        X509_set_version(certificate, X509_VERSION_3);
        X509_set_subject_name(certificate, subject.get());
        X509_set_issuer_name(certificate, X509_get_subject_name(issuer.certificate.get()));
        X509_gmtime_adj(X509_getm_notBefore(certificate), -7200);
        X509_gmtime_adj(X509_getm_notAfter(certificate), terms.seconds_left);
        X509_set_pubkey(certificate, made.key.get());
        if (terms.may_issue) {
            const udp::Owned<X509_EXTENSION, X509_EXTENSION_free> constraints{
                X509V3_EXT_conf_nid(nullptr, nullptr, NID_basic_constraints, "critical,CA:TRUE")};
            X509_add_ext(certificate, constraints.get(), -1);
        }
        X509_sign(certificate, issuer.key.get(), EVP_sha256());
        using File = udp::Owned<BIO, BIO_free>;
        PEM_write_bio_X509(File{BIO_new_file(path(name + ".pem").c_str(), "w")}.get(), certificate);
        PEM_write_bio_PrivateKey(File{BIO_new_file(path(name + ".key").c_str(), "w")}.get(),
                                 made.key.get(), nullptr, nullptr, 0, nullptr, nullptr);
        return made;
    }
    void certify(const std::string& name, const char* host) const { certify(name, host, {}); }

    void listen_as(const std::string& name) {
        listen({.certificate_file = path(name + ".pem"), .key_file = path(name + ".key")});
    }

    const Player& join_trusting(const std::string& name, const std::string& host = "localhost") {
        const Player& player =
            add(*udp::create_client({.host = host, .ca_file = path(name + ".pem")}, {address}));
        run();
        return player;
    }

    fs::path folder;
};

TEST_F(UdpCertificate, AWrongFingerprintIsRefused) {
    listen();
    const Player& player = join({.fingerprint = (*UdpServer::listen({}))->fingerprint()});
    EXPECT_THAT(player.heard.reasons, ElementsAre(is_error(Cause::bad_certificate, "fingerprint")));
    EXPECT_THAT(at_server.peers, IsEmpty());
    EXPECT_EQ(server->statistics().handshakes, 0U);
}

TEST_F(UdpCertificate, ExactlyOneWayOfTrustIsNeededBeyondLoopback) {
    // None of these clients connects, so nothing is sent.
    const udp::Address remote{.ip = {0x20, 0x01, 0x0d, 0xb8}, .port = 1};
    EXPECT_THAT(udp::create_client({}, {loopback(1), remote}).error(),
                is_error(Cause::invalid_argument, "insecure_skip_verification"));
    EXPECT_TRUE(udp::create_client({.insecure_skip_verification = true}, {remote}));
    EXPECT_FALSE(udp::create_client(
        {.fingerprint = std::string(64, 'a'), .insecure_skip_verification = true}, {remote}));
    for (const std::string& text :
         {std::string(62, 'a'), std::string(66, 'a'), std::string(64, 'x')}) {
        EXPECT_THAT(udp::create_client({.fingerprint = text}, {remote}).error(),
                    is_error(Cause::invalid_argument, "fingerprint"));
    }
}

TEST_F(UdpCertificate, AnAuthorityVouchesForOneNameOnly) {
    certify("good", "localhost");
    certify("stranger", "localhost");
    listen_as("good");
    EXPECT_TRUE(join_trusting("good").is_connected());
    EXPECT_TRUE(join({.fingerprint = server->fingerprint()}).is_connected());
    EXPECT_THAT(join_trusting("good", "other.invalid").heard.reasons,
                ElementsAre(is_error(Cause::bad_certificate, "hostname mismatch")));
    EXPECT_THAT(join_trusting("good", "127.0.0.1").heard.reasons,
                ElementsAre(is_error(Cause::bad_certificate, "IP address mismatch")));
    EXPECT_THAT(join_trusting("stranger").heard.reasons,
                ElementsAre(is_error(Cause::bad_certificate, "not trusted")));
}

TEST_F(UdpCertificate, AnIntermediateAuthorityServesAlone) {
    const Credentials root = certify("root", "root", {.may_issue = true});
    const Credentials middle = certify("middle", "middle", {.issuer = &root, .may_issue = true});
    certify("other", "other", {.issuer = &root, .may_issue = true});
    certify("leaf", "localhost", {.issuer = &middle});
    listen_as("leaf");
    EXPECT_TRUE(join_trusting("middle").is_connected());
    EXPECT_THAT(join_trusting("other").heard.reasons,
                ElementsAre(is_error(Cause::bad_certificate, "not trusted")));
}

TEST_F(UdpCertificate, AKeyThatNoClientAcceptsIsRefusedByName) {
    for (const std::string curve : {"secp256k1", "brainpoolP256r1"}) {
        certify("odd", "localhost", {.curve = curve.c_str()});
        for (const std::string& certificate : {path("odd.pem"), std::string{}}) {
            const auto listening =
                UdpServer::listen({.certificate_file = certificate, .key_file = path("odd.key")});
            ASSERT_FALSE(listening);
            EXPECT_THAT(listening.error(), is_error(Cause::bad_data, curve));
        }
    }
    for (const char* curve : {"P-256", "P-384", "P-521"}) {
        certify("usual", "localhost", {.curve = curve});
        listen_as("usual");
        EXPECT_TRUE(join_trusting("usual").is_connected()) << curve;
    }
}

TEST_F(UdpCertificate, AnExpiredCertificateIsRefused) {
    certify("old", "localhost", {.seconds_left = -3600});
    listen_as("old");
    EXPECT_THAT(join_trusting("old").heard.reasons,
                ElementsAre(is_error(Cause::bad_certificate, "expired")));
}

TEST_F(UdpCertificate, AKeyFileIsPrivateAndKeepsTheFingerprint) {
    listen({.key_file = path("server.key")});
    const std::string first = server->fingerprint();
    listen({.key_file = path("server.key")});
    EXPECT_TRUE(join({.fingerprint = first}).is_connected());
#ifndef _WIN32 // There the file has its folder's permissions.
    EXPECT_EQ(fs::status(path("server.key")).permissions(),
              fs::perms::owner_read | fs::perms::owner_write);
#endif
    EXPECT_EQ(std::distance(fs::directory_iterator{folder}, {}), 1);
}

TEST_F(UdpCertificate, AKeyFileIsStandardAndAKeptOneKeepsItsFingerprint) {
    listen({.key_file = path("new.key")});
    std::string heading;
    std::getline(std::ifstream{path("new.key")}, heading);
    EXPECT_EQ(heading, "-----BEGIN PRIVATE KEY-----");

    // Never change these. The key guards nothing; it and its fingerprint are from `openssl`.
    std::ofstream{path("kept.key")} << R"(-----BEGIN PRIVATE KEY-----
MIGHAgEAMBMGByqGSM49AgEGCCqGSM49AwEHBG0wawIBAQQgV+Q92QEZqUmz5Dgk
JQAF6CwW9sX7sCNaAXGhKvdNWpShRANCAATZX+tJnGXcmBhkhBayCb6cIVZafWYH
qhRqwQvpQ/PoeLJpzVSgybrJbdh7YgaqcTCAzE7pshoGT3A/LAFr4Vhf
-----END PRIVATE KEY-----
)";
    listen({.key_file = path("kept.key")});
    EXPECT_EQ(server->fingerprint(),
              "74B046E82271435E06A288EE85486BC5802C86AB812B11BFF80E72B08D217D4F");
}

TEST_F(UdpCertificate, ServersThatStartTogetherAgreeOnOneNewKey) {
    const auto start = [](const std::string& key) {
        return (*UdpServer::listen({.key_file = key}))->fingerprint();
    };
    for (int round = 0; round < 20; ++round) {
        const std::string key = path(std::to_string(round));
        std::future<std::string> other = std::async(std::launch::async, start, key);
        const std::string fingerprint = start(key);
        ASSERT_EQ(fingerprint, other.get());
    }
}

#ifndef _WIN32 // There a link needs privileges.
TEST_F(UdpCertificate, ALinkToAKeyThatIsAwayIsNotReplacedByANewKey) {
    fs::create_symlink(path("unmounted/key"), path("link"));
    const auto listening = UdpServer::listen({.key_file = path("link")});
    ASSERT_FALSE(listening);
    EXPECT_THAT(listening.error(), is_error(Cause::io_failure, "No such file"));
    EXPECT_TRUE(fs::is_symlink(path("link")));
}
#endif

TEST_F(UdpCertificate, BadFilesAreNamedAndLeftAlone) {
    certify("a", "localhost");
    certify("b", "localhost");
    std::ofstream{path("notes")} << "not a key";
    const auto failure = [&](const std::string& certificate, const std::string& key) {
        return Error{UdpServer::listen({.certificate_file = certificate, .key_file = key}).error()};
    };
    EXPECT_THAT(failure("", path("notes")), is_error(Cause::bad_data, "notes"));
    EXPECT_EQ(fs::file_size(path("notes")), 9U);
    EXPECT_THAT(failure("", path("nowhere/key")), is_error(Cause::io_failure, "nowhere"));
    EXPECT_THAT(failure(path("notes"), path("a.key")), is_error(Cause::bad_data, "notes"));
    EXPECT_THAT(failure(path("a.pem"), path("c.key")), is_error(Cause::io_failure, "c.key"));
    EXPECT_THAT(failure(path("c.pem"), path("a.key")), is_error(Cause::io_failure, "c.pem"));
    EXPECT_THAT(UdpClient::create({.port = 1, .ca_file = path("c.pem")}).error(),
                is_error(Cause::io_failure, "c.pem"));
    EXPECT_THAT(failure(path("a.pem"), path("b.key")), is_error(Cause::bad_data, "does not fit"));
    EXPECT_THAT(UdpClient::create({.port = 1, .ca_file = path("notes")}).error(),
                is_error(Cause::bad_data, "notes"));
}

} // namespace
} // namespace entangle::test
