// Calls of the library that should do what another call does. No engine but libclassad has them, so
// each is held to its twin.
#pragma once

#include "read.h"

// Each overload that parses one whole ad.
template <typename Parser>
static void check_whole_ad(const std::string &text, const ClassAd &wanted) {
    Parser parser;
    File file = file_of(text);
    auto check = [&](const ExprTree *read) {
        expect(read && print_alike(read, &wanted), "two ways to parse an ad differ");
        rewind(file.get());
    };
    ClassAd filled;
    auto if_filled = [&](bool parsed) { return parsed ? &filled : nullptr; };
    if constexpr (std::is_same_v<Parser, ClassAdXMLParser>) {
        check(if_filled(parser.ParseClassAd(text, filled)));
    } else {
        check(if_filled(parser.ParseClassAd(text, filled, true)));
        check(if_filled(parser.ParseClassAd(text.c_str(), filled, true)));
        check(Ad(parser.ParseClassAd(text.c_str(), true)).get());
        // As an expression, an ad is one level nearer to the limit on nesting.
        if (text.size() >= 1000) return;
        check(Tree(parser.ParseExpression(text, true)).get());
        FileLexerSource source(file.get());
        check(Tree(parser.ParseExpression(&source, true)).get());
        if constexpr (requires { parser.ParseExpression(text.c_str(), true); }) {
            check(Tree(parser.ParseExpression(text.c_str(), true)).get());
        }
    }
}

static void check_whole_ad(const shim_ad &ad, const ClassAd &wanted) {
    std::string text = text_of(ad.text).c_str();
    if (ad.form == SHIM_JSON) check_whole_ad<ClassAdJsonParser>(text, wanted);
    if (ad.form == SHIM_XML) check_whole_ad<ClassAdXMLParser>(text, wanted);
    if (ad.form == SHIM_NEW) check_whole_ad<ClassAdParser>(text, wanted);
}

// `change` is given an ad like `before`, and an expression that names it. It must leave `name` as
// `after` has it.
static void check_change(const ClassAd &before, const ClassAd &after, const std::string &name,
                         auto change) {
    if (before.Lookup("self")) return;
    ClassAd twin(before);
    Tree self(AttributeReference::MakeAttributeReference(nullptr, "self"));
    change(twin, self.get());
    const ExprTree *got = twin.LookupIgnoreChain(name), *wanted = after.LookupIgnoreChain(name);
    expect(got && wanted ? print_alike(got, wanted) : got == wanted,
           "two ways to change an ad differ");
}

// `AnyAd` is a template parameter since older releases lack some of these calls.
template <typename AnyAd>
static void check_insert(const AnyAd &before, const ClassAd &after, const std::string &name) {
    const ExprTree *tree = after.Lookup(name);
    auto check = [&](auto change) { check_change(before, after, name, change); };
    check([&](AnyAd &ad, ExprTree *self) { ad.DeepInsert(self, name, tree->Copy()); });
    check([&](AnyAd &ad, ExprTree *) {
        // This is how a collection changes its ads.
        ClassAd changes, *updates = new ClassAd;
        updates->Insert(name, tree->Copy());
        changes.Insert("Deletes", ExprList::MakeExprList({Literal::MakeString(name + "_")}));
        changes.Insert("Updates", updates);
        ad.Modify(changes);
    });
    if constexpr (requires(AnyAd ad, ExprTree *old) { ad.Swap(name, old, old); }) {
        check([&](AnyAd &ad, ExprTree *) {
            ExprTree *old = nullptr;
            ad.Swap(name, tree->Copy(), old);
            delete old;
        });
    }
    if (dynamic_cast<const Literal *>(tree)) {
        check([&](AnyAd &ad, ExprTree *) {
            ad.InsertLiteral(name, static_cast<Literal *>(tree->Copy()));
        });
    }
}

static void check_delete(const ClassAd &before, const ClassAd &after, const std::string &name) {
    auto check = [&](auto change) { check_change(before, after, name, change); };
    check([&](ClassAd &ad, ExprTree *self) { ad.DeepDelete(self, name); });
    check([&](ClassAd &ad, ExprTree *self) { delete ad.DeepRemove(self, name); });
}

// An alias of either side must name that side's ad, from within the other.
static void check_aliases(MatchClassAd &match, ClassAd &left, ClassAd &right) {
    auto names = [](const ClassAd &from, const char *alias, const ClassAd &wanted) {
        Tree name(AttributeReference::MakeAttributeReference(nullptr, alias));
        EvalState state;
        Value value;
        const ClassAd *found;
        state.SetScopes(&from);
        return name->Evaluate(state, value) && value.IsClassAdValue(found) && found == &wanted;
    };
    for (auto [job, slot] : {std::pair{"_job", "_slot"}, {"_request", "_offer"}}) {
        match.SetLeftAlias(job);
        match.SetRightAlias(slot);
        expect(names(left, slot, right) && names(right, job, left), "an alias names another ad");
    }
}

static void check_unoptimised(ClassAd &ad, const ClassAd &written) {
    MatchClassAd::UnoptimizeAdForMatchmaking(&ad);
    const ExprTree *before = written.Lookup("Requirements"), *after = ad.Lookup("Requirements");
    expect(ad.size() == written.size() && print_alike(before, after),
           "an ad is not as it was before it was optimised");
}
