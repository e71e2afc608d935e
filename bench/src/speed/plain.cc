// The baseline: libclassad as any C++ program would call it, with its own allocator and clock.
//
// Each line of standard input is a command, and is answered with the seconds that it took and a
// count. `texts FILE`, `slots FILE` and `job FILE` read texts, each of which a zero byte ends.
#include <chrono>
#include <fstream>
#include <iostream>

#include "encode.h"

using namespace classad;
using Texts = std::vector<std::string>;
using Ads = std::vector<std::unique_ptr<ClassAd>>;

// From libcondor_utils, which installs no headers.
void ClassAdReconfig();
extern int _condor_dprintf_works;

static void before_evaluating() {}

static Texts read_texts(const std::string &path) {
    std::ifstream file(path);
    Texts texts;
    for (std::string text; std::getline(file, text, '\0');) texts.push_back(text);
    return texts;
}

static std::unique_ptr<ClassAd> parse_long(const std::string &text) {
    auto ad = std::make_unique<ClassAd>();
    std::string line;
    for (size_t start = 0, end; (end = text.find('\n', start)) != text.npos; start = end + 1) {
        if (!ad->Insert(line.assign(text, start, end - start))) return nullptr;
    }
    return ad;
}

static Ads parse_all(const Texts &texts) {
    Ads ads;
    for (const std::string &text : texts) ads.push_back(parse_long(text));
    return ads;
}

// Returns how many of the programs parse.
static size_t evaluate(const Texts &programs) {
    ClassAdParser parser;
    std::string answer;
    volatile uint32_t phase;
    size_t parsed = 0;
    for (const std::string &text : programs) {
        std::unique_ptr<ClassAd> ad(parser.ParseClassAd(text, true));
        answer.clear();
        if (ad) Encoder(answer, phase).whole_ad(*ad, SHIM_EVALUATING);
        parsed += ad != nullptr;
    }
    return parsed;
}

static size_t count_matches(ClassAd &job, const Ads &slots) {
    MatchClassAd match;
    size_t matches = 0;
    match.ReplaceLeftAd(&job);
    for (const auto &slot : slots) {
        match.ReplaceRightAd(slot.get());
        matches += match.symmetricMatch();
        match.RemoveRightAd();
    }
    match.RemoveLeftAd();
    return matches;
}

int main() {
    ClassAdReconfig();
    ClassAdSetExpressionCaching(false);
    SetOldClassAdSemantics(true);
    _condor_dprintf_works = 1;
    Texts texts;
    Ads slots, jobs;
    for (std::string line, error; std::getline(std::cin, line);) {
        std::string command = line.substr(0, line.find(' '));
        std::string argument = line.substr(line.find(' ') + 1);
        auto start = std::chrono::steady_clock::now();
        size_t count = 0;
        if (command == "texts") {
            count = (texts = read_texts(argument)).size();
        } else if (command == "slots") {
            count = (slots = parse_all(read_texts(argument))).size();
        } else if (command == "job") {
            count = (jobs = parse_all(read_texts(argument))).size();
        } else if (command == "parse") {
            for (const std::string &text : texts) count += parse_long(text) != nullptr;
        } else if (command == "evaluate") {
            count = evaluate(texts);
        } else if (command == "optimise") {
            count = MatchClassAd::OptimizeLeftAdForMatchmaking(jobs.at(0).get(), &error);
            for (const auto &slot : slots) {
                count += MatchClassAd::OptimizeRightAdForMatchmaking(slot.get(), &error);
            }
        } else if (command == "match") {
            for (int pass = std::stoi(argument); pass > 0; pass--) {
                count = count_matches(*jobs.at(0), slots);
            }
        } else {
            return 2;
        }
        std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
        std::cout << taken.count() << ' ' << count << std::endl;
    }
}
