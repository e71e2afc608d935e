// Tells which attributes a match reads, of those that were cut from its ads. Ads that agree in all
// that is read match alike, so a pool needs only one match for each two kinds of ad.
#pragma once

#include <set>
#include <sstream>

#include "read.h"

namespace withheld {

// Each name that was read, after a `0` for the ad or a `1` for its partners.
static std::set<std::string> read;

// It gives undefined, past which `&&` and `||` go on, so that one request shows many names.
static bool note(const char *, const ArgumentList &arguments, EvalState &state, Value &result) {
    std::string name;
    if (arguments[0]->Evaluate(state, result) && result.IsStringValue(name)) read.insert(name);
    result.SetUndefinedValue();
    return true;
}

// An ad to chain others to, in which each of these lines names an attribute that notes its use.
static Ad stand_ins(char party, const std::string &names) {
    Ad ad = std::make_unique<ClassAd>();
    std::istringstream lines(names);
    for (std::string name, function = "withheld_"; std::getline(lines, name);) {
        FunctionCall::RegisterFunction(function, note);
        std::vector<ExprTree *> arguments{Literal::MakeString(party + name)};
        ad->Insert(name, FunctionCall::MakeFunctionCall(function, arguments));
    }
    return ad;
}

static std::string take_read() {
    std::string lines;
    for (const std::string &name : read) lines += name + '\n';
    read.clear();
    return lines;
}

}  // namespace withheld
