// Shows how libclassad parsed an expression, which printed text may hide.
#pragma once

#include "encode.h"

// A node is a list of its label and its children. Written parentheses are left out.
static void encode_tree(Encoder &out, const classad::ExprTree *tree) {
    using namespace classad;
    std::string label;
    std::vector<ExprTree *> children;
    if (!tree) return out.error();
    // The cache puts an envelope around what it shares.
    tree = tree->self();
    if (auto *ad = dynamic_cast<const ClassAd *>(tree)) {
        out.header('C', ad->size());
        for (const auto &[name, child] : sorted_attributes(*ad)) {
            out.name(name);
            encode_tree(out, child);
        }
        return;
    }
    if (auto *operation = dynamic_cast<const Operation *>(tree)) {
        Operation::OpKind kind;
        children.resize(3);
        operation->GetComponents(kind, children[0], children[1], children[2]);
        if (kind == Operation::PARENTHESES_OP) return encode_tree(out, children[0]);
        std::erase(children, nullptr);
        label = ClassAdUnParser::opString[kind];
        std::erase(label, ' ');
        if (kind == Operation::META_EQUAL_OP) label = "is";
        if (kind == Operation::META_NOT_EQUAL_OP) label = "isnt";
        if (kind > Operation::SUBSCRIPT_OP) label = "?:";
    } else if (auto *reference = dynamic_cast<const AttributeReference *>(tree)) {
        bool absolute;
        children.resize(1);
        reference->GetComponents(children[0], label, absolute);
        std::erase(children, nullptr);
        if (absolute || !children.empty()) label.insert(0, 1, '.');
    } else if (auto *call = dynamic_cast<const FunctionCall *>(tree)) {
        call->GetComponents(label, children);
        label += "()";
    } else if (auto *list = dynamic_cast<const ExprList *>(tree)) {
        list->GetComponents(children);
        label = "{}";
    } else {
        return out.evaluated(tree, nullptr, 0, SHIM_PARSING);
    }
    out.header('L', children.size() + 1);
    out.string(label);
    for (const ExprTree *child : children) encode_tree(out, child);
}
