// A type that only elsewhere.cpp defines.
struct widget;
widget* make_widget();
