"""An ambiguous file gives an error with flags, and those flags select the stated meaning."""

import shlex
from itertools import product

import pytest

from relagg.cli import main

RANKS = "A,B,C\n1,2,3\n1,3,2\n2,1,3\n"
# Each entry has the file, the flags that the error must name, and part of the resulting summary.
AMBIGUOUS_PREFERENCES = {
    "points": (
        "points A,points B,points C\n3,2,1\n3,1,2\n",
        "--better high",
        "points A > points B",
    ),
    "from 0": ("A,B,C\n0,1,2\n0,2,1\n", "--better low", "A > B > C"),
    "no header": ("3,1,2\n3,2,1\n2,1,3\n", "--format orderings", "3 > 1 > 2"),
    "question codes": ("Q1_1,Q1_2,Q1_3\n3,1,2\n3,2,1\n", "--better low", "Q1_2 > Q1_3 > Q1_1"),
    "code 99": ("A,B,C\n1,2,3\n99,99,99\n2,1,3\n", "--missing 99", "A > B > C"),
    "code 0": ("A,B,C\n1,2,3\n0,0,0\n2,1,3\n", "--missing 0", "A > B > C"),
    "a word": (RANKS + "1,2,3\nx,x,x\n", "--missing x", "A > B > C"),
    "a coded column": ("A,B,C,k\n1,2,3,1\n1,3,2,2\n2,1,3,1\n", "--ignore k", "A > B > C."),
    "two questions": (
        "Taste [A],Taste [B],Price [A],Price [B]\n1,2,2,1\n2,1,2,1\n",
        "--ignore 'Price*'",
        "A > B",
    ),
    "unnamed sides": (
        "p,q\nA,B\nB,C\nA,C\nC,B\n",
        "--column winner=p --column loser=q",
        "A over B",
    ),
    "unnamed outcome": ("p,q,r\nA,B,B\nB,C,B\nA,C,C\n", "--column outcome=r", "B over A"),
    "0 and 1": ("left,right,label\nA,B,0\nB,C,1\nC,A,1\n", "--zero first", "A over B"),
    "weight": ("winner,loser,weight\nA,B,3\nB,A,1\n", "--weights weight", "A over B by 3 to 1"),
    "maybe a count": ("order,kxq\nA>B,30\nB>A,4\n", "--weights kxq", "2 weighted respondents"),
    "a placeholder": ("1st,2nd,3rd\nA,B,C\nzz,zz,zz\nzz,zz,zz\n", "--missing zz", "A > B > C"),
    "multiple choice": ('likes\n"A,B,C"\n"A,B,C"\n', "--format lists", "A > B > C"),
    "unlabelled matrix": ("0,5,2\n1,0,7\n3,3,0\n", "--format matrix", "by 5 to 1"),
    "thousands": ("1.200 * A > B\n950 * B > A\n", "--decimal ,", "2,150 respondents"),
    "stars with no tie": ("A,B\n1 star,2 stars\n2 stars,1 star\n", "--better high", "B > A"),
    "labelled ends": (
        "A,B,C\n1 (worst),2,3 (best)\n2,1 (worst),3 (best)\n",
        "--better high",
        "C > B",
    ),
    "a scale in the question": (
        "1 = worst [A],1 = worst [B]\n1,2\n2,1\n",
        "--better high",
        "B > A",
    ),
    "two races": (
        "Mayor choice 1,Mayor choice 2,Clerk choice 1,Clerk choice 2\nA,B,C,D\nB,A,C,D\n",
        "--ignore 'Clerk choice 1' --ignore 'Clerk choice 2'",
        "first: A > B.",
    ),
    "a header like its options": ("a,b,winner\nA,B,B\nB,A,B\n", "--header", "B over A by 2"),
    "an invalid answer": ("A vs B,A vs C,B vs C\nA,A,B\nA,pass,B\n", "--missing pass", "A > B > C"),
}
# Each entry has the file, the flags to pass, and part of the expected notes.
UNAMBIGUOUS_PREFERENCES = {
    "one-hot winner": (
        "model_a,model_b,winner_model_a,winner_model_b,winner_tie\nA,B,0,1,0\nB,A,1,0,0\nA,B,0,0,1\n",
        "",
        "B over A by 2 to 0",
    ),
    "football": (
        "HomeTeam,AwayTeam,FTHG,FTAG,FTR,HS\nA,B,0,1,A,9\nB,A,2,0,H,4\n",
        "",
        "B over A by 2",
    ),
    "a host": (
        "home,away,home_score,away_score,country\nA,B,0,1,A\nB,A,2,0,B\n",
        "--better high",
        "B over A by 2 to 0",
    ),
    "mostly 1-0": ("p,q,result\n" + "A,B,1-0\n" * 4 + "B,A,2-1\n", "--better high", "by 4 to 1"),
    "black before white": ("Black,White,Result\nA,B,1-0\nB,A,0-1\n", "", "B over A by 2 to 0"),
    "won or not": ("player,opponent,won\nA,B,no\nB,A,yes\n", "", "B over A by 2 to 0"),
    "the second won": ("p,q,q_wins\nA,B,yes\nB,A,no\n", "--column outcome=q_wins", "B over A by 2"),
    "numbers and sides": ("item_a,item_b,winner\n3,7,b\n7,3,a\n", "", "7 over 3 by 2 to 0"),
    "choices 1 and 2": ("A vs B,A vs C,B vs C\n1,1,2\n1,2,2\n", "", "A > C > B"),
    "ranks in a question": (
        'Mayor 2nd choice,Mayor 1st choice\n"Lee, A (1)","Orr, B (2)"\n"Orr, B (2)","Lee, A (1)"\n',
        "",
        "Orr, B (2) > Lee, A (1)",
    ),
    "LimeSurvey": ("id,lastpage,startlanguage,Q[1],Q[2]\n1,1,en,B,A\n2,1,en,A,B\n", "", "B > A"),
    "an option named customer": (
        "Pay,Customer,Place\n1,2,3\n3,1,2\n",
        "",
        "Pay > Customer > Place",
    ),
    "an option named value": ("Value,Look,Size\n1,2,3\n3,1,2\n", "", "Value > Look > Size"),
    "coded options": ("judge,101,205,317\nj1,2,1,3\nj2,3,1,2\n", "", "205 > 101 > 317"),
    "bold and errors": (
        "model,x,y\nA,**8.1**,7 ± 1\nB,7.0,6 ± 2\n",
        "--options rows --better high",
        "(x): A > B",
    ),
    "ranks in other words": (
        "First choice,Second choice,Third choice (optional)\nB,A,C\n",
        "",
        "B > A > C",
    ),
    "dashes in titles": (
        "StartDate,EndDate,Q1_1,Q1_2\n"
        "Start Date,End Date,Rank - all - Tea - hot,Rank - all - Milk - hot\n,,2,1\n,,1,2\n",
        "",
        "first: Milk - hot > Tea - hot",
    ),
    "an undelimited count": ("30 A, B, C\n4 C, B, A\n2 B, A, C\n", "", "36 respondents"),
    "ballots with voter names": ("Ann: A > B\nBob: B > A\n", "", "2 respondents, 2 options"),
    "numbered ranks": ('ranking\n"1. B, 2. A"\n"1. A, 2. B"\n', "", "2 options. The first: B > A"),
    "a last short ballot": ("A,B,C\nB,A\nC,A,B\nD\n", "--unranked last", "4 respondents"),
    "MovieLens": (
        "1::7::5\n1::8::3\n2::7::4\n2::8::4\n",
        "--column respondent=x0 --column item=x1 --column score=x2 --better high",
        "(1): 7 > 8",
    ),
    "best and worst": ("s1,s2,s3,best,worst\nA,B,C,B,A\nA,B,C,B,C\n", "", "B over A by 2 to 0"),
    "chess": ("White,Black,Result\nA,B,0-1\nB,A,1/2-1/2\nB,A,1-0\n", "", "B over A by 2 to 0"),
    "numbered items": ("item1,item2,chosen\n3,7,7\n7,9,7\n9,3,3\n", "", "7 over 3"),
    "tennis": ("winner_id,winner_name,loser_id,loser_name\n1,A,2,B\n1,A,3,C\n", "", "A over B"),
    "no result yet": ("winner,loser\nA,B\n-,-\n", "--missing -", "do not count: 1"),
    "labelled scores": ("A,B\n5 - Good,1 - Bad\n4,2\n", "--better high", "A > B"),
    "stars": ("A,B\n1 star,4 stars\n2 stars,5 stars\n", "--better high", "B > A"),
    "unrated": ("A,B,C\n4,,5\n3,3,2\n", "--better high", "(scores, high is good)"),
    "ranks in columns": ("Fruit,Ann,Bob\nA,3,3\nB,1,2\nC,2,1\n", "", "(Ann): B > C > A"),
    "orderings in columns": (
        "Place,Ann,Bob\n2,A,A\n1,B,C\n3,C,B\n",
        "--options rows",
        "(Ann): B > A > C",
    ),
    "an option named age": ("Age,Price,Size\n1,2,3\n3,2,1\n", "", "Age > Price > Size"),
    "numbered ballots": ("1. A > B\n2. B > A\n3. A > B\n", "", "3 respondents,"),
    "a count in a cell": ("30,A,B,C\n4,C,B,A\n2,B,A,C\n", "", "36 respondents"),
    "a count and a tab": ("A > B\t30\nB > A\t4\n", "", "34 respondents"),
    "a number in a name": ("7 Up > Cola\nCola > 7 Up\n", "", "2 respondents,"),
    "case that counts": ("r\na > A > b\nA > a > b\n", "--keep-case", "a > A > b"),
    "withdrawn": ('3 1\n-2\n4 2 3 1 0\n0\n"A"\n"B"\n"C"\n"T"\n', "", "C > A."),
    "a missing candidate": ('3 1\n4 2 3 1 0\n0\n"A"\n"B"\n"C"\n"T"\n', "--missing b", "C > A."),
    "a missing list entry": ("r\nA > x > B\nB > A > x\n", "--missing x", "A > B."),
}
# Each entry has the file, and part of the expected notes.
TABLES = {
    "aligned, with a gap": (
        "hue   shape  size\nred   round  big\nred          big\nblue  long   big\n",
        "3 rows, 3 v",
    ),
    "aligned, with two words": (
        "hue      shape size\ndark red round big\nred      round big\nblue     long  big\n",
        "hue dark red",
    ),
    "a scale of signs": ("x,y\n+,+\n--,--\n++,-\n", "3 rows"),
    "a title": ("Fruit\n\na,b,c\nx,y,z\nx,y,w\n", "'Fruit' is not data"),
    "LimeSurvey": (
        "Date submitted,Last page,Seed,a\n2024-01-01,1,7,x\n2024-01-01,1,7,y\n",
        "1 variable",
    ),
    "markdown": ("| a | b |\n|---|:-:|\n| x | y |\n| x | z |\n", "2 rows, 2 variables"),
    "psql": (" a | b\n---+---\n x | y\n x | z\n(2 rows)\n", "2 rows, 2 variables"),
    "mysql": ("+---+---+\n| a | b |\n+---+---+\n| x | y |\n| x | z |\n+---+---+\n", "2 rows, 2 v"),
    "aligned words": ("home town  size\nNew York   big\nSan Remo   big\n", "home town New York"),
    "write.table": ('"a" "b"\n"1" "x y" "u"\n"2" "x y" "v"\n', "a x y, b u"),
    "two-word names": ("city\nNew York\nSan Remo\nNew York\n", "3 rows, 1 variable"),
    "mixed first row": ("Ann,red,71.3\nBob,red,65.2\nCat,blue,80.1\n", "3 rows"),
    "a duplicated first row": ("a,b\nc,d\na,b\nc,d\na,b\na,b\n", "6 rows"),
    "years": ("2019,2020,2021\n1,2,1\n2,2,1\n", "2 rows"),
    "time stamps": ("when,a\n2024-01-01 10:00,x\n2024-01-02 11:00,x\n", "left out: 'when'"),
    "a duration": ("duration,a\n5,x\n5,y\n", "'duration' is a variable"),
    "json": ('[{"a": "x", "b": 1}, {"a": "x", "b": null}]', "2 rows, 2 variables"),
    "arff": (
        "@relation r\n@attribute 'a b' {'é, x',y}\n@attribute s string\n@data\n'é, x', u\ny,?\n",
        "a b é, x, s u",
    ),
}


@pytest.fixture
def run_cli(tmp_path, capsys):
    def run_command(command, content, flags=""):
        (path := tmp_path / "file.csv").write_text(content, "utf-8")
        return main([command, str(path), *shlex.split(flags)]), capsys.readouterr().err

    return run_command


@pytest.mark.parametrize("name", AMBIGUOUS_PREFERENCES)
def test_rank_names_flags_that_resolve_ambiguous_file(run_cli, name):
    content, flags, expected_summary = AMBIGUOUS_PREFERENCES[name]
    exit_code, stderr = run_cli("rank", content)
    assert exit_code == 2 and flags in stderr
    exit_code, stderr = run_cli("rank", content, flags)
    assert flags not in stderr
    assert exit_code == 0 and expected_summary in stderr.splitlines()[0]


def test_rank_reports_next_ambiguity_after_header_is_resolved(run_cli):
    content = "1,2,3\n3,1,2\n3,2,1\n"
    exit_code, stderr = run_cli("rank", content)
    assert exit_code == 2 and "--header" in stderr
    exit_code, stderr = run_cli("rank", content, "--header")
    assert exit_code == 2 and "--header" not in stderr and "--format orderings" in stderr


@pytest.mark.parametrize("name", UNAMBIGUOUS_PREFERENCES)
def test_rank_reads_and_summarizes_unambiguous_file(run_cli, name):
    content, flags, expected_text = UNAMBIGUOUS_PREFERENCES[name]
    exit_code, stderr = run_cli("rank", content, flags)
    assert exit_code == 0 and expected_text in stderr


@pytest.mark.parametrize("name", TABLES)
def test_cluster_separates_data_rows_from_formatting(run_cli, name):
    content, expected_text = TABLES[name]
    exit_code, stderr = run_cli("cluster", content)
    assert exit_code == 0 and expected_text in stderr


@pytest.mark.parametrize("names", [("Plum", "Fig"), ("v1", "v2")])
def test_rank_requires_options_flag_for_leaderboard(run_cli, names):
    exit_code, stderr = run_cli(
        "rank", "name,speed,taste\n{},9,7\n{},3,4\n".format(*names), "--better high"
    )
    assert exit_code == 2 and "--options rows" in stderr


def test_rank_rejects_column_on_different_scale_unless_it_is_an_item(run_cli):
    ratings = "A,B,C,kxq\n4,2,5,31\n3,3,4,58\n"
    assert "--ignore kxq" in run_cli("rank", ratings, "--better high")[1]
    assert "kxq > C > A" in run_cli("rank", ratings, "--better high --column item=kxq")[1]


def test_rank_requires_roles_when_two_columns_may_be_the_respondent(run_cli):
    rows = "".join(f"{a},{b},{k}\n" for k, (a, b) in enumerate(product("AB", "xyz")))
    exit_code, stderr = run_cli("rank", "student,subject,grade\n" + rows, "--better high")
    assert exit_code == 2 and "respondent=student --column item=subject" in stderr


def test_rank_suggests_long_format_for_sparse_numeric_ratings(run_cli):
    rated_pairs = [(a, b) for a, b in product(range(20), repeat=2) if (a + b) % 2]
    rows = "".join(f"{a},{b},{a * b % 5 + 1}\n" for a, b in rated_pairs)
    exit_code, stderr = run_cli("rank", "p,q,z\n" + rows, "--better high")
    assert exit_code == 2 and "--column score=z" in stderr


def test_cluster_suggests_weights_for_contingency_table(run_cli):
    exit_code, stderr = run_cli("cluster", "p,q,kxq\na,x,31\na,y,4\nb,x,12\nb,y,70\n")
    assert exit_code == 2 and "--weights kxq" in stderr


@pytest.mark.parametrize(
    "content",
    [
        "p,q,z\nA,B,1\nB,C,-2\nA,C,3\nC,D,1\n",
        "i,j,sim\n1,2,0.5\n2,3,0.1\n1,3,0.7\n3,4,0.2\n",
        "Source,Target,Type,Id,Label,Weight\nA,B,Directed,0,,1\nB,C,Directed,1,,2\n",
    ],
)
def test_cluster_requires_format_for_possible_edge_list(run_cli, content):
    exit_code, stderr = run_cli("cluster", content)
    assert exit_code == 2 and "--format edges" in stderr and "--format table" in stderr
