#include <perfsplit/perfsplit.h>

#include "support/checks.hpp"
#include "support/fake_machine.hpp"
#include "support/work.hpp"

namespace {

using testing::HasSubstr;

class CApi : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(perfsplit_options_add_event(options, "page-faults"), PERFSPLIT_OK);
  }
  void TearDown() override {
    perfsplit_options_free(options);
    perfsplit_result_free(result);
    perfsplit_session_free(session);
  }

  static void touch_pages(void* context) {
    auto* test = static_cast<CApi*>(context);
    test->pages.touch(10);
    const perfsplit::GcWindow open(test->collector);
    test->pages.touch(3);
  }

  std::string text_of(perfsplit_format format) {
    char* text = nullptr;
    EXPECT_EQ(perfsplit_result_format(result, format, &text), PERFSPLIT_OK);
    std::string copy = text;
    perfsplit_string_free(text);
    return copy;
  }

  perfsplit::Collector collector{"test"};
  support::Pages pages{1000};
  perfsplit_options* options = perfsplit_options_new();
  perfsplit_result* result = nullptr;
  perfsplit_session* session = nullptr;
  std::int64_t value = -1;
};

TEST_F(CApi, ASessionSplitsAndSurvivesCallsOutOfTurn) {
  ASSERT_EQ(perfsplit_session_open(options, &session), PERFSPLIT_OK);
  EXPECT_EQ(perfsplit_session_stop(session, &result), PERFSPLIT_ERROR_WRONG_STATE);
  EXPECT_THAT(perfsplit_last_error(), HasSubstr("not started"));
  ASSERT_EQ(perfsplit_session_start(session), PERFSPLIT_OK);
  EXPECT_EQ(perfsplit_session_start(session), PERFSPLIT_ERROR_WRONG_STATE);
  ASSERT_EQ(perfsplit_session_stop(session, nullptr), PERFSPLIT_OK);
  ASSERT_EQ(perfsplit_session_start(session), PERFSPLIT_OK);
  touch_pages(this);
  ASSERT_EQ(perfsplit_session_stop(session, &result), PERFSPLIT_OK);
  const perfsplit::Value faults =
      perfsplit::measurement_from_json(text_of(PERFSPLIT_FORMAT_JSON)).at("page-faults");
  EXPECT_TRUE(support::has_faults(faults, {10, 3}));
  ASSERT_EQ(perfsplit_result_value(result, "page-faults", PERFSPLIT_COLUMN_GC, &value),
            PERFSPLIT_OK);
  EXPECT_EQ(value, faults.gc);
}

TEST_F(CApi, SamplingUsesEveryOption) {
  int setups = 0;
  perfsplit_options_set_samples(options, 4);
  perfsplit_options_set_warmup(options, 2);
  perfsplit_options_set_scope(options, PERFSPLIT_SCOPE_THREAD);
  perfsplit_options_set_operations(options, 13);
  perfsplit_options_set_subtract_overhead(options, 1);
  perfsplit_options_set_setup(
      options, [](void* count) { ++*static_cast<int*>(count); }, &setups);
  ASSERT_EQ(perfsplit_sample(touch_pages, this, options, &result), PERFSPLIT_OK);
  const perfsplit::Summary summary = perfsplit::summary_from_json(text_of(PERFSPLIT_FORMAT_JSON));
  EXPECT_EQ(setups, 6);
  EXPECT_EQ(summary.samples.size(), 4);
  EXPECT_EQ(summary.samples[0].scope, perfsplit::Scope::thread);
  EXPECT_EQ(summary.operations, 13);
  EXPECT_TRUE(summary.events[0].overhead->subtracted);
  double median = 0;
  ASSERT_EQ(perfsplit_result_statistic(result, "page-faults", PERFSPLIT_COLUMN_GC,
                                       PERFSPLIT_STATISTIC_MEDIAN, &median),
            PERFSPLIT_OK);
  EXPECT_EQ(median, summary.events[0].gc->median);
  EXPECT_EQ(perfsplit_result_value(result, "page-faults", PERFSPLIT_COLUMN_GC, &value),
            PERFSPLIT_ERROR_INVALID_ARGUMENT);
  EXPECT_THAT(text_of(PERFSPLIT_FORMAT_ASCII_TABLE), HasSubstr("+- "));
}

TEST_F(CApi, ANumberThatWasNotCountedIsAnErrorWithItsReason) {
  const auto machine = support::FakeMachine::without_pmu();
  perfsplit_options_add_event(options, "cycles");
  ASSERT_EQ(perfsplit_measure(touch_pages, this, options, &result), PERFSPLIT_OK);
  EXPECT_EQ(perfsplit_result_value(result, "cycles", PERFSPLIT_COLUMN_TOTAL, &value),
            PERFSPLIT_ERROR_UNAVAILABLE);
  EXPECT_THAT(perfsplit_last_error(), HasSubstr("no PMU"));
  EXPECT_EQ(value, -1);
  perfsplit_status status = PERFSPLIT_STATUS_EXACT;
  EXPECT_EQ(perfsplit_result_status(result, "cycles", PERFSPLIT_COLUMN_GC, &status), PERFSPLIT_OK);
  EXPECT_EQ(status, PERFSPLIT_STATUS_UNAVAILABLE);
  perfsplit_options_set_strict(options, 1);
  EXPECT_EQ(perfsplit_session_open(options, &session), PERFSPLIT_ERROR_UNAVAILABLE);
}

TEST_F(CApi, MeasurementsCanBeSummarizedAndReadBack) {
  std::array<perfsplit_result*, 2> samples{};
  ASSERT_EQ(perfsplit_measure(touch_pages, this, options, &result), PERFSPLIT_OK);
  for (perfsplit_result*& copy : samples)
    ASSERT_EQ(perfsplit_result_from_json(text_of(PERFSPLIT_FORMAT_JSON).c_str(), &copy),
              PERFSPLIT_OK);
  perfsplit_result_free(result);
  ASSERT_EQ(perfsplit_summarize(samples.data(), samples.size(), &result), PERFSPLIT_OK);
  EXPECT_EQ(perfsplit::summary_from_json(text_of(PERFSPLIT_FORMAT_JSON)).samples.size(), 2);
  for (perfsplit_result* copy : samples) perfsplit_result_free(copy);
}

TEST_F(CApi, BadInputIsACodeAndAMessage) {
  perfsplit_options_set_samples(options, 0);
  EXPECT_EQ(perfsplit_sample(touch_pages, this, options, &result),
            PERFSPLIT_ERROR_INVALID_ARGUMENT);
  EXPECT_THAT(perfsplit_last_error(), HasSubstr("samples is 0"));
  EXPECT_EQ(perfsplit_measure(nullptr, nullptr, nullptr, &result),
            PERFSPLIT_ERROR_INVALID_ARGUMENT);
  EXPECT_STREQ(perfsplit_last_error(), "function is NULL");
  EXPECT_EQ(perfsplit_session_start(nullptr), PERFSPLIT_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(perfsplit_session_stop(nullptr, &result), PERFSPLIT_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(perfsplit_result_from_json("{", &result), PERFSPLIT_ERROR_BAD_FORMAT);
  perfsplit_options_add_event(options, "no-such-thing");
  EXPECT_EQ(perfsplit_session_open(options, &session), PERFSPLIT_ERROR_UNKNOWN_EVENT);
  EXPECT_THAT(perfsplit_last_error(), HasSubstr("\"no-such-thing\""));
  EXPECT_EQ(result, nullptr);
  EXPECT_EQ(session, nullptr);
}

TEST_F(CApi, EventsAreListedAndDescribed) {
  perfsplit_events* events = nullptr;
  ASSERT_EQ(perfsplit_events_find("Page_Faults", &events), PERFSPLIT_OK);
  EXPECT_STREQ(perfsplit_events_text(events, 0, PERFSPLIT_EVENT_FORMULA),
               "page-reclaims + major-faults");
  EXPECT_EQ(perfsplit_events_available(events, 0), 1);
  EXPECT_EQ(perfsplit_events_text(events, 1, PERFSPLIT_EVENT_NAME), nullptr);
  perfsplit_events_free(events);
  ASSERT_EQ(perfsplit_events_list("papi_l2_?cm", &events), PERFSPLIT_OK);
  EXPECT_EQ(perfsplit_events_count(events), 3) << "data, instruction and total";
  perfsplit_events_free(events);
}

}  // namespace
