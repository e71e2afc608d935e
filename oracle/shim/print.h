// Printing, in each form.
#pragma once

#include "classad/jsonSink.h"
#include "read.h"

// Like printing, copying must not change an expression.
static void check_copy(const ClassAd &ad) {
    for (const auto &[name, tree] : ad) {
        Tree copy(tree->Copy());
        if (copy && *tree == *copy) continue;
        // To libclassad, a real that is not finite equals nothing.
        std::string text;
        ClassAdUnParser().Unparse(text, tree);
        bool is_finite = text.find("INF\")") == text.npos && text.find("NaN\")") == text.npos;
        expect(copy && !is_finite, "a copy differs from its original");
    }
}

// The cache's envelope must not change what an expression equals.
static void check_envelopes(const ClassAd &ad) {
    const ExprTree *previous = nullptr;
    for (const auto &[name, tree] : ad) {
        const ExprTree *wrapped = tree;
        for (const ExprTree *other : {wrapped, previous}) {
            if (!other || wrapped == unwrapped(wrapped)) continue;
            bool is_same = unwrapped(wrapped)->SameAs(unwrapped(other));
            expect(wrapped->SameAs(unwrapped(other)) == is_same,
                   "the cache changes what an expression equals");
            // Each way of being wrong has its own message, so that accepting one excuses no other.
            expect(wrapped->SameAs(other) == is_same,
                   is_same ? "the cache changes whether two attributes are equal"
                           : "the cache makes two different attributes equal");
        }
        previous = wrapped;
    }
}

static std::string printed(const ClassAd &ad, uint32_t operation) {
    *phase = SHIM_PRINTING;
    std::string text;
    ClassAdUnParser printer;
    if (operation == SHIM_PRINT_JSON) {
        ClassAdJsonUnParser().Unparse(text, &ad);
    } else if (operation == SHIM_PRINT_XML) {
        ClassAdXMLUnParser().Unparse(text, &ad);
    } else if (operation == SHIM_PRINT_NEW) {
        printer.Unparse(text, &ad);
    } else {
        printer.SetOldClassAd(true, true);
        for (const auto &[name, tree] : ad) {
            text += name + " = ";
            printer.Unparse(text, tree);
            text += '\n';
        }
    }
    return text;
}

static std::string without_spaces(std::string text) {
    std::erase_if(text, [](char byte) { return byte == ' ' || byte == '\n'; });
    return text;
}

// Tools print only the attributes that were asked for.
static void check_projection(auto &printer, const ClassAd &ad) {
    if (ad.size() == 0) return;
    std::string projected, alone;
    ClassAd one;
    References wanted;
    one.Insert(ad.begin()->first, ad.begin()->second->Copy());
    wanted.insert(ad.begin()->first);
    printer.Unparse(projected, &ad, wanted);
    printer.Unparse(alone, &one);
    expect(comparable(without_spaces(projected)) == comparable(without_spaces(alone)),
           "a projection changes the text");
}

// Tools also print with another layout.
static void check_options(auto &compact, auto &spaced, const ClassAd &ad) {
    std::string one_line, laid_out;
    compact.Unparse(one_line, &ad);
    spaced.Unparse(laid_out, &ad);
    expect(without_spaces(one_line) == without_spaces(laid_out), "a layout changes the text");
    // A name or a string may bring its own line break.
    expect(one_line.find('\n') == one_line.npos || unparsed(&ad).find("\\n") != one_line.npos,
           "the layout for one line has several");
    check_projection(compact, ad);
}

static void check_options(const ClassAd &ad, uint32_t operation) {
    if (operation == SHIM_PRINT_JSON) {
        ClassAdJsonUnParser usual, on_one_line(true);
        check_options(on_one_line, usual, ad);
        check_projection(usual, ad);
    } else if (operation == SHIM_PRINT_XML) {
        ClassAdXMLUnParser usual, spaced;
        spaced.SetCompactSpacing(false);
        check_options(usual, spaced, ad);
    } else if (operation == SHIM_PRINT_NEW) {
        ClassAdUnParser usual;
        PrettyPrint indented;
        check_options(usual, indented, ad);
        indented.SetClassAdIndentation(0);
        indented.SetListIndentation(0);
        check_options(indented, usual, ad);
    }
}
