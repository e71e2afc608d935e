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
// `after` has it, and return whether its call reported what it did.
static void check_change(const ClassAd &before, const ClassAd &after, const std::string &name,
                         auto change) {
    if (before.Lookup("self")) return;
    ClassAd twin(before);
    Tree self(AttributeReference::MakeAttributeReference(nullptr, "self"));
    if (!expect(change(twin, self.get()), "a change to an ad reports another result than it has")) {
        // An insertion that fails may or may not have taken its tree, so we cannot free that.
        leaks::pass_over();
    }
    const ExprTree *got = twin.LookupIgnoreChain(name), *wanted = after.LookupIgnoreChain(name);
    bool is_alike = got && wanted ? print_alike(got, wanted) : got == wanted;
    expect(is_alike && twin.size() == after.size(), "two ways to change an ad differ");
}

// This is how a collection changes its ads. `Modify` reports nothing.
static bool modify(ClassAd &ad, const char *key, ExprTree *change, const ExprTree *context) {
    ClassAd changes;
    changes.Insert(key, change);
    if (context) changes.Insert("Context", context->Copy());
    ad.Modify(changes);
    return true;
}

// `AnyAd` is a template parameter since older releases lack some of these calls.
template <typename AnyAd>
static void check_insert(const AnyAd &before, const ClassAd &after, const std::string &name) {
    const ExprTree *tree = after.Lookup(name);
    // The insertion has failed, which the answer shows.
    if (!tree) return;
    auto check = [&](auto change) { check_change(before, after, name, change); };
    check([&](AnyAd &ad, ExprTree *self) { return ad.DeepInsert(self, name, tree->Copy()); });
    check([&](AnyAd &ad, ExprTree *self) {
        ClassAd *updates = new ClassAd;
        updates->Insert(name, tree->Copy());
        return modify(ad, "Updates", updates, self);
    });
    if constexpr (requires(AnyAd ad, ExprTree *old) { ad.Swap(name, old, old); }) {
        check([&](AnyAd &ad, ExprTree *) {
            ExprTree *old = nullptr;
            bool was_there = ad.LookupIgnoreChain(name);
            bool swapped = ad.Swap(name, tree->Copy(), old);
            delete old;
            return swapped && was_there == (old != nullptr);
        });
    }
    if (dynamic_cast<const Literal *>(tree)) {
        check([&](AnyAd &ad, ExprTree *) {
            return ad.InsertLiteral(name, static_cast<Literal *>(tree->Copy()));
        });
    }
}

static void check_delete(const ClassAd &before, const ClassAd &after, const std::string &name,
                         bool deleted) {
    auto check = [&](auto change) { check_change(before, after, name, change); };
    check([&](ClassAd &ad, ExprTree *self) { return ad.DeepDelete(self, name) == deleted; });
    check([&](ClassAd &ad, ExprTree *self) {
        bool was_there = ad.Lookup(name);
        return was_there == (Tree(ad.DeepRemove(self, name)) != nullptr);
    });
    check([&](ClassAd &ad, ExprTree *) {
        return modify(ad, "Deletes", ExprList::MakeExprList({Literal::MakeString(name)}), nullptr);
    });
}

static void check_update(const ClassAd &before, const ClassAd &after, const ClassAd &other) {
    ClassAd updated(before), replaced(before);
    modify(updated, "Updates", other.Copy(), nullptr);
    modify(replaced, "Replace", other.Copy(), nullptr);
    expect(print_alike(&updated, &after) && print_alike(&replaced, &other),
           "two ways to change an ad differ");
}
