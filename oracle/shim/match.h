// Two ads against each other.
#pragma once

#include "twins.h"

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
}

// The partners are kept from one request to the next, which usually has the same ones.
static const std::vector<Ad> &parsed_partners(const shim_request &request) {
    static std::string key;
    static std::vector<Ad> partners;
    std::string texts = text_of(request.partner.text);
    std::string wanted = std::to_string(request.partner.form) + (request.strict ? "s" : "c") +
                         (request.cache ? "+" : "-") + text_of(request.zone) + '\0' + texts;
    if (wanted != key) {
        key.clear();
        partners.clear();
        for (size_t start = 0, end; (end = texts.find('\0', start)) != texts.npos;
             start = end + 1) {
            shim_text text{request.partner.text.bytes + start, end - start};
            partners.push_back(parse({request.partner.form, text}));
        }
        key = std::move(wanted);
    }
    return partners;
}

// For each partner: whether each side accepts the other, then each side's rank.
static void encode_verdicts(Encoder &out, ClassAd &left, const std::vector<Ad> &partners) {
    MatchClassAd match;
    out.header('L', partners.size());
    for (const Ad &right : partners) {
        if (!right) {
            out.error();
            continue;
        }
        *phase = SHIM_MATCHING;
        Pairing pairing(match, &left, right.get());
        out.header('L', 4);
        out.boolean(match.rightMatchesLeft());
        out.boolean(match.leftMatchesRight());
        out.attribute(left, "Rank", SHIM_MATCHING);
        out.attribute(*right, "Rank", SHIM_MATCHING);
    }
}

// The negotiator optimises both ads first. That fails for some, which then stay as they are.
static void encode_negotiation(Encoder &out, ClassAd &job, ClassAd &slot) {
    *phase = SHIM_FLATTENING;
    if (const ExprTree *tree = slot.Lookup("NegotiatorRequirements")) {
        slot.Insert("Requirements", tree->Copy());
    }
    std::string ignored;
    ClassAd job_as_written(job), slot_as_written(slot);
    bool were_optimised =
        job.Lookup("UnoptimizedRequirements") || slot.Lookup("UnoptimizedRequirements");
    forget_local_times();
    poison::fill_stack();
    MatchClassAd::OptimizeLeftAdForMatchmaking(&job, &ignored);
    forget_local_times();
    poison::fill_stack();
    MatchClassAd::OptimizeRightAdForMatchmaking(&slot, &ignored);
    *phase = SHIM_MATCHING;
    MatchClassAd match;
    Pairing pairing(match, &job, &slot);
    auto rank = [](const ClassAd &ad) {
        double rank;
        forget_local_times();
        poison::fill_stack();
        return ad.EvaluateAttrNumber("Rank", rank) ? rank : 0.0;
    };
    out.header('C', 4);
    out.name("leftMatchesRight");
    out.boolean(match.leftMatchesRight());
    out.name("leftRank");
    out.real(rank(job));
    out.name("rightMatchesLeft");
    out.boolean(match.rightMatchesLeft());
    out.name("rightRank");
    out.real(rank(slot));
    check_aliases(match, job, slot);
    if (were_optimised) return;
    check_unoptimised(job, job_as_written);
    check_unoptimised(slot, slot_as_written);
}
