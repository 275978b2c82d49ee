{% macro dollars(cents) %}
round({{ cents }} / 100, 2)
{% endmacro %}
