"""Defines the RE2 patterns by which `clean_lines` recognizes boilerplate."""

import re
from typing import NamedTuple

_BULLET = r"^\s*(?:[•·] )?"
_DECORATION = r"[\s\-–|:>»«<›•·→←▶■*+()\[\]【】]*"
_COUNTED = "likes?|shares?|comments?|views?|replies|retweets?|followers?|votes?"
_COUNTED_KOREAN = "좋아요|댓글|조회수?|공감|추천수?|공유|스크랩"
COUNTERS = rf"(?i:{_BULLET}(?:[\d.,]+[km]? (?:{_COUNTED})|(?:{_COUNTED_KOREAN})[ :(]*[\d,]+[개회건)]?)\s*$)"
PROMPTS = (
    rf"(?i:{_BULLET}(?:(?:sign|log)[ -]?(?:in|up|out)(?: here| now)?|(?:read|learn|show|load) more|continue reading"
    r"|\d+ items? in (?:your )?cart|add to cart|skip to (?:main )?content|advertise?ment|share this(?: article)?"
    r"|tweet|toggle navigation|back to top"
    r"|로그인|회원 ?가입|더 ?보기|공유하기|(?:본문|메뉴) ?바로 ?가기)[\s…:»›→]*(?:\.\.\.)?\s*$)"
)

# Labels that a site's navigation uses. One alone may be a heading; several among other short lines are a menu.
_ENGLISH_LINKS = (
    r"home(?: ?page)?|(?:main |close |open )?menu|navigation|search(?: for)?|about(?: us)?|contacts?(?: us)?|blog|news"
    r"|subscribe(?: now)?|newsletters?|register|my account|cart|shop|careers|advertise(?: with us)?|site ?map|rss"
    r"|privacy(?: policy| notice| statement)?|terms(?: of (?:use|service)| (?:and|&) conditions)?|accessibility"
    r"|cookies? (?:policy|settings|preferences)|(?:skip|jump) to [a-z ]*(?:content|navigation|search|footer)"
    r"|(?:sign|log)[ -]?(?:in|up|out)|follow us(?: on)?|share(?: on [a-z]+)?|tweet"
    r"|print|categories|archives?|tags|(?:recent|related|popular|latest) (?:posts|articles|news|comments|stories)"
    r"|(?:previous|next|older|newer) (?:posts?|articles?)|leave a (?:reply|comment)(?: cancel reply)?|close|donate"
    r"|help cent(?:er|re)|pricing|get started|(?:view|see) all"
)
_KOREAN_LINKS = (
    r"홈(?:으로)?|(?:전체 ?)?메뉴(?: ?(?:열기|닫기))?|검색(?:하기)?|닫기|로그인|로그아웃"
    r"|회원 ?가입|공유하기|마이 ?페이지|장바구니|고객 ?센터|공지 ?사항|사이트 ?맵"
    r"|회사 ?소개|이용 ?약관|개인 ?정보 ?(?:처리|취급|보호) ?(?:방침|정책)"
    r"|청소년 ?보호 ?정책|광고 ?(?:문의|안내)|기사 ?제보|방명록"
    r"|카테고리|태그|글쓰기|목록(?: ?보기|으로)?|이전|다음|(?:이전|다음|최근|인기|전체) ?(?:글|기사|댓글)"
    r"|구독(?:하기)?|맨 ?위로|인쇄(?:하기)?"
    r"|많이 본 (?:뉴스|기사)|관련 ?기사|팔로우|[가-힣 ]{2,10}바로 ?가기"
)
_OTHER_LINKS = (
    "(?:网站)?首[页頁]|登[录錄入]|注册|註冊|搜索|[联聯][系絡]我[们們]|[关關][于於]我[们們]|网站地图|加入收藏|设为首页|返回顶部|友情链接"
    "|ホーム|トップ(?:ページ)?|ログイン|検索|お問い?合わ?せ|サイトマップ|プライバシーポリシー|利用規約|会社概要"
    "|startseite|impressum|datenschutz(?:erklärung)?|kontakt|suchen?|anmelden|accueil|mentions légales|rechercher"
    "|connexion|inicio|contacto|buscar|aviso legal|política de privacidade?|início|contato|contatti|chi siamo|cerca"
    "|главная|контакты|поиск|войти|вход|регистрация|о нас|strona główna|szukaj|zaloguj(?: się)?|regulamin"
)
LINKS = rf"(?i:^{_DECORATION}(?:{_ENGLISH_LINKS}|{_KOREAN_LINKS}|{_OTHER_LINKS}){_DECORATION}$)"
# A menu on one line, with two of the commonest labels among its items; or a trail of breadcrumbs.
_ITEM = (
    r"\s*(?i:home|about(?: us)?|contact(?: us)?|privacy(?: policy)?|terms(?: of use| of service)?|site ?map|log ?in"
    r"|sign in|search|news|홈|로그인|회원 ?가입|회사 ?소개|이용 ?약관|개인 ?정보 ?(?:처리|취급) ?방침|사이트 ?맵)\s*"
)
MENU_BARS = rf"(?:^|\|){_ITEM}\|(?:.*\|)?{_ITEM}(?:\||$)|^\s*(?i:home|홈) > [^.]*$"

# A notice speaks for the site, about the visit. A baker uses cookies too, and an article may quote a notice.
_SENTENCE_START = r"(?:^[\s🍪]*|[.!,:] )"
_USES_COOKIES = r" (?:uses?|utili[sz]es?) (?:[a-z-]+ ){0,3}cookies\b"
_OF_THE_VISIT = (
    r"\b(?:(?:web ?)?sites?|brows\w+|experience|consent|policy|privacy|analy\w+|personali[sz]\w+|track\w*|ads"
    r"|advertis\w+|(?:our|the) services?|traffic|settings|preferences|technologies|third.part\w+)\b"
)
COOKIES = (
    rf"(?i:{_SENTENCE_START}(?:(?:this|our) (?:web ?)?site{_USES_COOKIES}"
    rf"|we(?: and our partners)?{_USES_COOKIES}(?:.*{_OF_THE_VISIT}|[.!]?\s*$))"
    rf"|^{_DECORATION}(?:accept|reject|allow) all cookies{_DECORATION}$"
    r"|\bby (?:clicking|continuing|using|browsing)\b.*\byou (?:\w+ )?(?:agree|consent|accept)\w* .*\bcookies"
    r"|(?:^\s*|[이본당희] ?)웹? ?사이트(?:는|가|에서는)[^.]*쿠키를 (?:사용|이용)(?:합니다|하고 있습니다)"
    r"|쿠키 사용에 동의(?:하는 것으로|하게 됩니다|합니다|하십니까|하시겠))"
)

_SURNAMES = (
    "김이박최정강조윤장임한오서신권황안송류유전홍고문양손배백허남심노하곽성차주우구민나진지엄채원천방공현함변염여추"
    "도소석선설마길연위표명기반라왕금옥육인맹제모탁국어은편용예경봉사부태목형계피두감음빈동온호범좌팽승간상갈단견"
)
_NAME = rf"[{_SURNAMES}][가-힣]{{1,3}}"
_REPORTER = rf"(?:[가-힣]{{2,4}}[ ·,]{{1,2}}){{0,3}}{_NAME}[ ·,]{{1,2}}(?:[가-힣]{{2,4}} ?)?(?:기자|특파원|통신원)"
_ADDRESS = r"[(<]?[\w.+-]+@[\w.-]*[)>]?|<EMAIL>"
BYLINE = rf"^\s*[\[(]?(?:[^\s=]{{1,12}} ?[=/] ?|[A-Z]{{2,5}} )?{_REPORTER}[\])]? *(?:{_ADDRESS})?\s*$"

_SIGN = r"(?:ⓒ|©|\(c\))"
_NO_COPYING = r"무단 ?(?:전재|복제|배포|전제)(?: ?[및과와,·ㆍ/&-]| ?재배포)[^.]*(?:금지|금합니다|금함)"
_NO_SENTENCE = r"^(?:[^.!?]|[.!?][^ ])*"
COPYRIGHT = (
    rf"{_NO_SENTENCE}{_NO_COPYING}\s*(?:[.>\])]|$)|^\s*[<\[(※*]* ?무단 ?전재 ?금지[.>\])]*\s*$"
    rf"|^\s*[<\[(]?저작권자 ?{_SIGN}"
    rf"|^\s*[<\[(]?(?i:copyrights? ?{_SIGN}|ⓒ|©)"
    rf"|(?i:(?:^\s*|{_NO_SENTENCE}(?:copyright|©|\(c\)|\d{{4}}).*|^(?:\S+ ){{1,8}}?\S*\. )all rights reserved\.?\s*$)"
)
# A line that opens with a photograph's credit, or with ⓒ as the third of a list, and goes on as a Korean sentence.
NOT_COPYRIGHT = r"^\s*[<\[(]?[ⓒ©].*[^니]다\.?[\"”’]?\s*$"
LEGAL_WORDS = (
    r"(?i)rights|trademark|copyright|permission|reproduc|licen[cs]|저작권|무단"  # of a notice, and not a caption
)

# Every match of a pattern holds one of its marks, which are far quicker to find.
MARKS = {
    MENU_BARS: ("|", " > "),
    COOKIES: ("cookies", "쿠키"),
    BYLINE: ("기자", "특파원", "통신원"),
    COPYRIGHT: ("무단", "©", "ⓒ", "(c)", "rights reserved"),
}


class Cut(NamedTuple):
    """A cut is boilerplate that shares a line with prose. `marks` and `sign` find the texts to try `pattern` on."""

    pattern: re.Pattern[str]
    marks: tuple[str, ...]
    sign: str


_AGENCY = r"[(\[【][^\n=]{1,15}=[^\n=]{1,20}[)\]】]"
DATELINE = Cut(
    re.compile(rf"(?m)^(?:{_AGENCY} ?{_REPORTER} ?= ?|\[[^\n\]]{{1,20}}[ =]{_REPORTER}\] ?)"),
    MARKS[BYLINE],
    r"(?:기자|특파원|통신원)(?: ?=|\])",
)
READ_MORE = Cut(re.compile(r"(?mi) (?<=[.…!?\]] )read more ?(?:\.\.\.|…)$"), ("read more",), r"(?i) read more ?[.…]")
CLOSING_COPYRIGHT = Cut(
    re.compile(r"(?m)(?<=다\.) ?[<\[(]?(?:저작권자|(?i:copyrights?)|ⓒ|©).{0,80}무단.{0,40}(?:금지|금합니다)[.>\])]*$"),
    MARKS[COPYRIGHT],
    r"다\. ?[<\[(]?(?:저작권자|(?i:copyright)|ⓒ|©)",
)
