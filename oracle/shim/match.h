// Two ads against each other.
#pragma once

#include <span>

#include "match_checks.h"
#include "withheld.h"

// Lends two ads to a MatchClassAd, which would otherwise delete them.
struct Pairing {
    MatchClassAd &match;
    Pairing(MatchClassAd &match, ClassAd *left, ClassAd *right) : match(match) {
        match.ReplaceLeftAd(left);
        match.ReplaceRightAd(right);
    }
    ~Pairing() {
        match.RemoveLeftAd();
        match.RemoveRightAd();
    }
};

static void encode_match(Encoder &out, ClassAd &left, ClassAd &right) {
    *phase = SHIM_MATCHING;
    MatchClassAd match;
    Pairing pairing(match, &left, &right);
    out.header('C', 5);
    out.name("left");
    out.whole_ad(left, SHIM_MATCHING);
    *phase = SHIM_MATCHING;
    out.name("leftMatchesRight");
    out.boolean(match.leftMatchesRight());
    out.name("right");
    out.whole_ad(right, SHIM_MATCHING);
    *phase = SHIM_MATCHING;
    out.name("rightMatchesLeft");
    out.boolean(match.rightMatchesLeft());
    out.name("symmetricMatch");
    out.boolean(match.symmetricMatch());
    check_parting(match, left, right);
}

static void take_negotiators_requirements(ClassAd &slot) {
    if (const ExprTree *tree = slot.Lookup("NegotiatorRequirements")) {
        slot.Insert("Requirements", tree->Copy());
    }
}

// The negotiator has the job on the left. Optimising fails for some ads, which then stay as they
// are.
static void optimise(ClassAd &ad, bool is_left) {
    std::string ignored;
    *phase = SHIM_FLATTENING;
    before_evaluating();
    if (is_left) MatchClassAd::OptimizeLeftAdForMatchmaking(&ad, &ignored);
    if (!is_left) MatchClassAd::OptimizeRightAdForMatchmaking(&ad, &ignored);
}

static double rank_of(const ClassAd &ad) {
    double rank;
    before_evaluating();
    return ad.EvaluateAttrNumber("Rank", rank) ? rank : 0.0;
}

// The first two texts name what is withheld from the ad, and from its partners.
constexpr size_t FIRST_PARTNER = 2;

// The partners are kept from one request to the next, which usually has the same ones.
static const std::vector<Ad> &parsed_partners(const shim_request &request) {
    static std::string key;
    static std::vector<Ad> partners;
    std::string texts = text_of(request.partner.text);
    std::string wanted = std::to_string(request.partner.form) + (request.strict ? "s" : "c") +
                         (request.cache ? "+" : "-") + std::to_string(request.operation) + '@' +
                         std::to_string(request.now) + text_of(request.zone) + '\0' + texts;
    if (wanted != key) {
        key.clear();
        partners.clear();
        for (size_t start = 0, end; (end = texts.find('\0', start)) != texts.npos;
             start = end + 1) {
            if (partners.size() < FIRST_PARTNER) {
                std::string names = texts.substr(start, end - start);
                partners.push_back(withheld::stand_ins('0' + partners.size(), names));
                continue;
            }
            shim_text text{request.partner.text.bytes + start, end - start};
            Ad partner = parse({request.partner.form, text});
            if (partner && partners[1]->size()) partner->ChainToAd(partners[1].get());
            if (partner && request.operation == SHIM_NEGOTIATE_MANY) {
                take_negotiators_requirements(*partner);
                optimise(*partner, true);
            }
            partners.push_back(std::move(partner));
        }
        key = std::move(wanted);
    }
    return partners;
}

// For each partner, which is on the left: whether the ad accepts it and it the ad, then their
// ranks.
static void encode_verdicts(Encoder &out, ClassAd &ad, const shim_request &request) {
    const std::vector<Ad> &partners = parsed_partners(request);
    if (partners.at(0)->size()) ad.ChainToAd(partners[0].get());
    if (request.operation == SHIM_NEGOTIATE_MANY) {
        take_negotiators_requirements(ad);
        optimise(ad, false);
    }
    MatchClassAd match;
    out.header('L', partners.size() - FIRST_PARTNER);
    for (const Ad &partner : std::span(partners).subspan(FIRST_PARTNER)) {
        if (!partner) {
            out.error();
            continue;
        }
        *phase = SHIM_MATCHING;
        Pairing pairing(match, partner.get(), &ad);
        out.header('L', 4);
        out.boolean(match.leftMatchesRight());
        out.boolean(match.rightMatchesLeft());
        out.real(rank_of(ad));
        out.real(rank_of(*partner));
    }
}

static void encode_negotiation(Encoder &out, ClassAd &job, ClassAd &slot) {
    *phase = SHIM_FLATTENING;
    take_negotiators_requirements(slot);
    ClassAd job_as_written(job), slot_as_written(slot);
    bool were_optimised =
        job.Lookup("UnoptimizedRequirements") || slot.Lookup("UnoptimizedRequirements");
    optimise(job, true);
    optimise(slot, false);
    *phase = SHIM_MATCHING;
    MatchClassAd match;
    Pairing pairing(match, &job, &slot);
    out.header('C', 4);
    out.name("leftMatchesRight");
    out.boolean(match.leftMatchesRight());
    out.name("leftRank");
    out.real(rank_of(job));
    out.name("rightMatchesLeft");
    out.boolean(match.rightMatchesLeft());
    out.name("rightRank");
    out.real(rank_of(slot));
    check_aliases(match, job, slot);
    if (were_optimised) return;
    check_unoptimised(job, job_as_written);
    check_unoptimised(slot, slot_as_written);
    *phase = SHIM_FLATTENING;
    check_optimising(job_as_written, true);
    check_optimising(slot_as_written, false);
}
