#include "layby/ledger_publisher.hpp"

#include <exception>
#include <format>
#include <thread>

#include "layby/error.hpp"
#include "ledger/publisher/publisher_loop.hpp"

namespace layby {

using ledger::publisher::Request;
using ledger::publisher::RequestQueue;

namespace {

/// The outcome to publish if the entry is gone after `action`. None if the action cannot have removed it.
std::optional<Outcome> get_action_outcome(const Action& action, const Answer& answer) {
  if (answer.result == Answer::Result::not_parked) return Outcome::not_parked;
  if (answer.result != Answer::Result::done) return std::nullopt;
  if (action.kind == Action::Kind::retry) return Outcome::retried;
  const bool is_skip = action.kind == Action::Kind::skip || action.kind == Action::Kind::skip_all;
  return is_skip ? Outcome::skipped : Outcome::resolved;
}

/// It omits the exception's message, which can hold payload.
Answer make_exception_answer(const Action& action, Time now) {
  const char* text =
      "ParkedOps::act threw an exception, so the action may or may not have taken effect: see the node's log";
  return {.action = action.id,
          .subscription = action.subscription,
          .ref = action.ref,
          .result = Answer::Result::failed,
          .detail = text,
          .at = now,
          .cause = Cause{text}};
}

void validate_duration(std::string_view name, Duration duration) {
  if (duration <= Duration{} || duration > std::chrono::days{3653}) {
    throw ConfigError(std::format("{}={}ms is out of range [1ms, 10 years]", name, duration.count()));
  }
}

}  // namespace

/// Owns the publisher thread and the thread-safe objects that callers share with it.
struct LedgerPublisher::Impl {
  Impl(ParkedOps& parked_ops, OpsLink link, LedgerPublishing publishing)
      : ledger(parked_ops), options(std::move(publishing)), sender(std::move(link), options) {}

  bool submit(Request request) {
    return queue->submit(std::move(request), [this] { return sender.is_stalled(); });
  }

  /// The ledger stores the action and later puts its answer in the outbox, even if `ParkedOps::act` throws.
  Answer act_through_outbox(const Action& action) const {
    Answer answer = ledger.act(action);
    if (action.ref) queue->notify_changed(action.subscription, *action.ref);
    queue->notify_outbox_changed();
    return answer;
  }

  Answer act_and_publish(const Action& action);

  ParkedOps& ledger;
  const bool has_outbox = ledger.has_outbox();
  const LedgerPublishing options;
  ledger::publisher::Sender sender;
  ledger::publisher::ReservationTable reservations;
  /// Notifiers refer to it weakly.
  std::shared_ptr<RequestQueue> queue = std::make_shared<RequestQueue>(options.max_changes);
  std::jthread thread{[this](const std::stop_token& stop) {
    ledger::publisher::PublisherLoop{ledger, has_outbox, *queue, reservations, sender, options, stop}.run();
  }};
};

Answer LedgerPublisher::Impl::act_and_publish(const Action& action) {
  Request request{.reservation = action.ref ? reservations.reserve({action.subscription, *action.ref}) : nullptr};
  const auto find_entry = [&] { return action.ref ? ledger.find(action.subscription, *action.ref) : std::nullopt; };
  // The key may park again at any time, so the resolution must name the parking that was acted on.
  const std::optional<ParkedView> before = find_entry();
  Answer answer;
  try {
    answer = ledger.act(action);
  } catch (const std::exception&) {
    submit({.bodies = {make_exception_answer(action, options.clock->now())}});
    throw;
  }
  answer.action = action.id;
  answer.subscription = action.subscription;
  answer.ref = action.ref;
  std::optional<ParkedView> after = find_entry();
  // Ownership is checked last, because a missing entry may have been handed over.
  if (action.ref && ledger.owns(action.subscription, *action.ref)) {
    const bool removed = !after || (before && before->failed_at != after->failed_at);
    if (const auto outcome = get_action_outcome(action, answer); removed && outcome) {
      request.bodies.emplace_back(Resolution{action.subscription, *action.ref, *outcome,
                                             before ? std::optional{before->failed_at} : std::nullopt,
                                             options.clock->now()});
    }
    if (after) request.bodies.emplace_back(std::move(*after));
  } else if (answer.result == Answer::Result::not_parked) {
    answer.result = Answer::Result::refused;
    answer.detail = "the node that received the action does not own this key: try again";
  }
  request.bodies.emplace_back(answer);
  submit(std::move(request));
  return answer;
}

LedgerPublisher::LedgerPublisher(ParkedOps& ledger, OpsLink link, LedgerPublishing options) {
  if (!link.send || !options.clock) throw ConfigError("LedgerPublisher: link.send and options.clock must not be null");
  validate_duration("scan interval", options.interval);
  validate_duration("availability", options.availability);
  validate_duration("patience", options.patience);
  if (options.scan_rate == 0) throw ConfigError("scan_rate must be at least 1");
  impl_ = std::make_unique<Impl>(ledger, std::move(link), std::move(options));
}

LedgerPublisher::~LedgerPublisher() = default;

void LedgerPublisher::start() { impl_->queue->set_running(true); }

void LedgerPublisher::stop() {
  impl_->queue->set_running(false);
  impl_->submit({.kind = Request::Kind::stop});
}

bool LedgerPublisher::open() const { return impl_->sender.is_available(); }

ParkedNotifier LedgerPublisher::notifier() {
  return [weak_queue = std::weak_ptr{impl_->queue}](const SubscriptionId& subscription, const AggregateRef& ref) {
    if (const auto queue = weak_queue.lock()) queue->notify_changed(subscription, ref);
  };
}

void LedgerPublisher::notify_outbox_changed() { impl_->queue->notify_outbox_changed(); }

void LedgerPublisher::request_scan() { impl_->queue->request_scan(); }

void LedgerPublisher::add_subscription(const SubscriptionId& subscription) {
  impl_->queue->add_subscription(subscription);
}

bool LedgerPublisher::parked(const ParkedView& view) { return impl_->submit({.bodies = {view}}); }

bool LedgerPublisher::resolved(const SubscriptionId& subscription, const AggregateRef& ref, Outcome outcome,
                               std::optional<Time> failed_at) {
  const Resolution resolution{subscription, ref, outcome, failed_at, impl_->options.clock->now()};
  return impl_->submit({.bodies = {resolution}, .reservation = reserve_entry(subscription, ref)});
}

bool LedgerPublisher::scan() { return impl_->submit({.kind = Request::Kind::scan}); }

bool LedgerPublisher::flush() { return impl_->submit({.kind = Request::Kind::flush}); }

Answer LedgerPublisher::act(const Action& action) {
  return impl_->has_outbox ? impl_->act_through_outbox(action) : impl_->act_and_publish(action);
}

std::shared_ptr<void> LedgerPublisher::reserve_entry(const SubscriptionId& subscription, const AggregateRef& ref) {
  return impl_->reservations.reserve({subscription, ref});
}

}  // namespace layby
