// Stored records and the Kafka coordinator's replies. An input's first byte chooses the parser.

#include <array>

#include <openssl/evp.h>

#include "broker/embedded/chunk.hpp"
#include "broker/kafka/protocol/messages.hpp"
#include "broker/kafka/protocol/scram.hpp"
#include "core/assert.hpp"
#include "core/sqlite.hpp"
#include "core/text.hpp"
#include "election/codec.hpp"
#include "fuzz/target.hpp"
#include "ledger/chunks.hpp"
#include "ledger/held.hpp"
#include "ledger/imports.hpp"
#include "ledger/lifecycle_state.hpp"
#include "ledger/messages.hpp"
#include "ops/formats/formats.hpp"
#include "support/temp_directory.hpp"

namespace layby::fuzz {
namespace {

namespace kafka = broker::kafka;
namespace protocol = kafka::protocol;
using Bytes = std::string_view;

/// Whatever is accepted must also survive being written and read again.
template <auto decode>
void check_round_trip(Bytes bytes) {
  using election::encode;
  using ledger::encode;
  const std::string written = encode(decode(bytes));
  try {
    LAYBY_ASSERT(encode(decode(written)) == written);
  } catch (const Error& error) {
    throw std::logic_error(error.what());
  }
}

template <auto read>
void run_parser(Bytes bytes) {
  read(bytes);
}

constexpr auto parsers = std::to_array<void (*)(Bytes)>({
    check_round_trip<ledger::decode_manifest>,
    check_round_trip<ledger::decode_checkpoint>,
    check_round_trip<ledger::decode_entry>,
    check_round_trip<ledger::decode_lifecycle_state>,
    check_round_trip<ledger::decode_import_progress>,
    check_round_trip<ledger::decode_import_batch>,
    check_round_trip<ledger::decode_message>,
    check_round_trip<election::decode_key>,
    check_round_trip<election::decode_registration>,
    check_round_trip<election::decode_lease>,
    run_parser<ledger::decode_entry_header>,
    run_parser<ops::decode_change>,
    [](Bytes bytes) { ledger::parse_held_name(ledger::parse_chunk_key(bytes).name); },
    [](Bytes bytes) { std::ignore = ledger::HeldRecord{std::string{bytes}}.copy(); },
    [](Bytes bytes) { broker::embedded::ChunkView{}.decode(bytes); },
    [](Bytes bytes) { ops::decode_command({.key = "request/1", .value = bytes}); },
    [](Bytes bytes) { ops::decode_command({.key = "entry/1", .value = bytes}); },
    [](Bytes bytes) { protocol::parse_response_body(protocol::make_describe_transaction_request("role"), 1, bytes); },
    [](Bytes bytes) { protocol::parse_is_denied(protocol::make_role_probe_request("role"), bytes); },
    run_parser<protocol::parse_api_versions>,
    run_parser<protocol::parse_sasl_handshake>,
    run_parser<protocol::parse_sasl_authenticate>,
    run_parser<protocol::parse_find_coordinator>,
    run_parser<protocol::parse_describe_transaction>,
    [](Bytes bytes) { kafka::Scram{EVP_sha256(), "user", "password", "nonce"}.make_final_message(bytes); },
});

}  // namespace

// Every record of the released store, for every parser.
std::vector<std::string> make_seeds() {
  std::vector<std::string> samples{"r=nonce1,s=c2FsdA==,i=4096"};
  const test::TempDirectory dir;
  std::filesystem::copy_file(LAYBY_SOURCE_DIR "/tests/fixtures/format-1.db", dir.path() / "store.db");
  core::sqlite::Database store{dir.path() / "store.db"};
  for (auto chunks = store.query("SELECT records FROM chunks WHERE length(records) < 20000"); chunks.step();) {
    samples.emplace_back(chunks.get_bytes(0));
    broker::embedded::ChunkView view;
    for (const RecordView& record : view.decode(chunks.get_bytes(0))) {
      samples.emplace_back(record.key.value_or(""));
      samples.emplace_back(record.value.value_or(""));
    }
  }
  std::vector<std::string> seeds;
  for (std::size_t parser = 0; parser < parsers.size(); ++parser) {
    for (const std::string& sample : samples) seeds.push_back(static_cast<char>(parser) + sample);
  }
  return seeds;
}

void try_input(std::string_view input) try {
  if (!input.empty()) parsers.at(static_cast<unsigned char>(input.front()) % parsers.size())(input.substr(1));
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): an error is the expected result for invalid input.
} catch (const kafka::KafkaException&) {  // NOLINT(bugprone-empty-catch)
}

}  // namespace layby::fuzz
