#include "ops/service.hpp"

#include <atomic>
#include <exception>
#include <format>
#include <thread>

#include "broker/durability_monitor.hpp"
#include "core/mutex.hpp"
#include "core/time.hpp"
#include "core/topic_id.hpp"
#include "election/transactional_id_check.hpp"
#include "http/server.hpp"
#include "ops/access_requirements.hpp"
#include "ops/api/api.hpp"
#include "ops/leader/leader.hpp"
#include "ops/sync.hpp"
#include "ops/view/follower.hpp"

namespace layby::ops {
namespace {

using namespace std::chrono_literals;

constexpr Duration retry_delay = 500ms;
constexpr Duration check_interval = 2s;
/// A check that takes longer reports the broker as unreachable; the request itself times out much later.
constexpr Duration check_timeout = 10s;

ServiceOptions validate_options(ServiceOptions options) {
  if (options.tokens.empty()) throw ConfigError("ops needs at least one token");
  if (options.keep_resolved < 1s) throw ConfigError("resolved entries must be kept for at least 1s");
  return options;
}

std::string get_topic_id(broker::Backend& backend, const std::string& topic) {
  const auto info = backend.find_topic(topic);
  if (!info) throw IntegrityError(std::format("the topic {} was deleted: start ops again to make a new one", topic));
  if (info->partition_count != 1) {
    throw IntegrityError(
        std::format("the topic {} has {} partitions and must have 1: delete it, or use another context", topic,
                    info->partition_count));
  }
  return info->id;
}

/// Creates the topics, and returns the log's id.
std::string create_topics(const Broker& broker, const ServiceOptions& options, const Topics& topics) {
  broker::Backend& backend = *broker.backend();
  broker::check_access(backend, get_access_requirements(broker.names(), options.context));
  election::check_transactional_id_unused(broker, Role{topics.role}, options.lease);
  for (const broker::TopicSpec& spec : topics.get_specs()) backend.create_topic(spec);
  if (const auto settings = backend.get_topic_settings(topics.log.topic); !settings.compacted || settings.expires) {
    throw IntegrityError(
        std::format("the topic {} is set to lose records: set cleanup.policy=compact", topics.log.topic));
  }
  return get_topic_id(backend, topics.log.topic);
}

}  // namespace

class Service::Replica {
 public:
  Replica(Broker broker, ServiceOptions options)
      : broker_(std::move(broker)),
        options_(validate_options(std::move(options))),
        authenticator_(options_.tokens, options_.sign_on, options_.public_url),
        alerts_(options_.alerts ? std::make_unique<AlertChannel>(*options_.alerts, options_.context) : nullptr),
        topics_(broker_.names(), options_.context),
        log_id_(create_topics(broker_, options_, topics_)),
        context_{*broker_.backend(),
                 topics_,
                 view_,
                 clock_,
                 core::Logger{options_.log},
                 get_topic_id(*broker_.backend(), topics_.commands.topic),
                 alerts_.get(),
                 options_.expose_details ? Visibility::details : Visibility::causes},
        elector_(broker_, {.lease = options_.lease, .log = options_.log}),
        // The replica becomes a candidate only after its view has loaded.
        campaign_(elector_.campaign(Role{topics_.role}, Candidacy::withdrawn)),
        api_(context_, authenticator_, [this] { return get_health(); }),
        server_({.listen = options_.listen,
                 .tls = options_.tls,
                 .max_body_bytes = max_value_bytes,
                 .check_large_request = std::bind_front(&Api::check_large_body, &api_),
                 .log = options_.log},
                http::AsyncRequestHandler{std::bind_front(&Api::handle_request, &api_)}),
        follower_thread_(start_thread(
            [this] { follow_log(context_.backend, topics_.log, log_applier_, context_.logger, stop_.get_token()); })),
        leader_thread_(start_thread([this] { run_campaign(); })),
        health_check_thread_(start_thread([this] { run_health_checks(); })) {}

  Replica(const Replica&) = delete;
  Replica& operator=(const Replica&) = delete;
  ~Replica() {
    stop_.request_stop();
    api_.shut_down();
  }

  [[nodiscard]] std::string url() const { return server_.get_url(); }

  void check() const {
    const core::Lock lock{mutex_};
    if (fatal_error_) std::rethrow_exception(fatal_error_);
  }

 private:
  std::jthread start_thread(std::move_only_function<void()> work) {
    return std::jthread{[this, work = std::move(work)]() mutable {
      try {
        work();
      } catch (const std::exception& error) {
        record_fatal_error(error);
      }
    }};
  }

  void record_fatal_error(const std::exception& error) {
    {
      const core::Lock lock{mutex_};
      if (stop_.stop_requested() || fatal_error_) return;
      fatal_error_ = std::current_exception();
      error_ = std::format("ops has stopped: {}", error.what());
    }
    stop_.request_stop();
    if (options_.on_failure) options_.on_failure();
  }

  void run_campaign() {
    const std::stop_token stop = stop_.get_token();
    // A replica that is still loading must not take the role from one that could lead at once.
    const Offset end = wait_for_bounds(context_.backend, topics_.log, stop).end;
    while (!view_.wait_for_position(end, 1h, stop)) {
      if (stop.stop_requested()) return;
    }
    if (alerts_) alerts_->console_url = options_.public_url ? options_.public_url->get_base_url() : url();
    campaign_.set_candidacy(Candidacy::candidate);

    RefusedCommits refused_commits;
    while (const auto tenure = campaign_.wait_to_lead(stop)) {
      try {
        const std::stop_callback resign{stop, [&] { tenure->resign(); }};
        Leader{context_, log_applier_, *tenure, options_.keep_resolved, refused_commits}.run();
      } catch (const BrokerError& error) {
        if (!stop.stop_requested()) context_.logger.warning("this ops replica resigned as leader: {}", error.what());
        tenure->resign();
        core::sleep_for(retry_delay, stop);
      }
      ++lost_leadership_count_;
    }
  }

  /// A cursor reports no error during an outage, so only a request shows whether the view is still current.
  void run_health_checks() {
    do {
      std::optional<std::string> broker_error;
      try {
        if (sync_offset_ < 0) sync_offset_ = request_sync(context_);
        if (!core::is_same_topic(log_id_, get_topic_id(context_.backend, topics_.log.topic)) ||
            !core::is_same_topic(context_.command_topic_id, get_topic_id(context_.backend, topics_.commands.topic))) {
          throw IntegrityError(
              std::format("the topics of the context {} were recreated: restart ops", options_.context));
        }
      } catch (const BrokerError& error) {
        broker_error = error.what();
      }
      const core::Lock lock{mutex_};
      if (!fatal_error_) error_ = std::move(broker_error);
      checked_at_ = clock_.now();
    } while (core::sleep_for(check_interval, stop_.get_token()));
  }

  Health get_health() const {
    const Offset sync_offset = sync_offset_;
    const bool synced = sync_offset >= 0 && is_synced(context_, sync_offset);
    const auto leader = campaign_.holder();
    const core::Lock lock{mutex_};
    Health health{.loaded = !fatal_error_ && synced,
                  .member = elector_.member().str(),
                  .leader = leader ? std::optional{leader->str()} : std::nullopt,
                  .error = error_,
                  .durability_problem = durability_.get_problem(),
                  .lost_leadership_count = lost_leadership_count_};
    if (!health.error && clock_.now() - checked_at_ > check_timeout) {
      health.error = std::format("the broker at {} does not answer", context_.backend.get_address());
    }
    return health;
  }

  Broker broker_;
  ServiceOptions options_;
  Authenticator authenticator_;
  std::unique_ptr<AlertChannel> alerts_;
  Topics topics_;
  std::string log_id_;
  core::SteadyClock clock_;
  View view_;
  Context context_;
  LogApplier log_applier_{view_, topics_.log.topic, context_.logger};
  std::stop_source stop_;
  /// The offset of the sync that this replica requested at its start. -1 until then.
  std::atomic<Offset> sync_offset_ = -1;
  std::atomic<std::uint64_t> lost_leadership_count_ = 0;

  mutable core::Mutex mutex_;
  std::exception_ptr fatal_error_ LAYBY_GUARDED_BY(mutex_);
  std::optional<std::string> error_ LAYBY_GUARDED_BY(mutex_);
  Time checked_at_ LAYBY_GUARDED_BY(mutex_) = clock_.now();

  broker::DurabilityMonitor durability_{context_.backend,
                                        {broker_.names().coordination_topic, topics_.commands.topic, topics_.log.topic},
                                        context_.logger};
  Elector elector_;
  Campaign campaign_;
  Api api_;
  http::Server server_;
  std::jthread follower_thread_;
  std::jthread leader_thread_;
  std::jthread health_check_thread_;
};

Service::Service(Broker broker, ServiceOptions options)
    : replica_(std::make_unique<Replica>(std::move(broker), std::move(options))) {}

Service::~Service() = default;

std::string Service::get_url() const { return replica_->url(); }

void Service::throw_if_failed() const { replica_->check(); }

}  // namespace layby::ops
